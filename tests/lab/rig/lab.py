# SPDX-License-Identifier: MIT
"""The lab as a test sees it."""

import contextlib
import os
from pathlib import Path
from typing import Any, Iterator, Mapping, Optional, Sequence

from . import oracle, topology
from .daemons import Daemon, Ibacm
from .endpoints import gid_text
from .ibsim import Ibsim
from .node import Node, NodeRef, PortState, node_ip
from .opensm import OpenSm
from .oracle import PathRecord
from .paths import RELAY, STANDIN, built
from .processes import Command, Service, Workspace
from .relay import Relay
from .sa import SaTap
from .sandbox import Sandbox

DEFAULT_PARTITIONS = "Default=0x7fff : ALL=full ;"
PKEY_TABLE = 0x16  # the attribute of an SMP


class Lab:
    """A running fabric, with OpenSM on node1. Use it in a `with` block, or call `close`.

    nodes, leaf_size   the size of a generated fat tree; nodeN has the GID fe80::10:(2N-1)
    subnet             its number among several labs, which makes those GIDs fe80::SUBNET:10:(2N-1)
    fabric             an ibnetdiscover file, or a Topology, to use instead
    partitions, qos    the text of OpenSM's files; QoS is on if `qos` is given, even empty
    mixed_mtus         whether some ports of adapters and switches take less than 2,048 bytes
    opensm_options     settings for opensm.conf, such as {"subnet_prefix": "0xfec0000000000001"}

    Wherever a method takes a node, its number or name will do. Every method that changes the
    fabric returns once the SM has finished with the change.
    """

    def __init__(
        self,
        nodes: int = 8,
        *,
        leaf_size: Optional[int] = None,
        subnet: int = 0,
        fabric: Optional[Path | str | topology.Topology] = None,
        partitions: str = DEFAULT_PARTITIONS,
        qos: Optional[str] = None,
        lmc: int = 0,
        mixed_mtus: bool = False,
        opensm_args: Sequence[str] = (),
        opensm_options: Optional[Mapping[str, object]] = None,
    ) -> None:
        if isinstance(fabric, (Path, str)):
            fabric = topology.from_file(Path(fabric))
        self.topology = fabric or topology.fat_tree(nodes, leaf_size, subnet)
        self._nodes: dict[int, Node] = {}
        self._workspace = Workspace()
        self.folder = self._workspace.folder  # scratch space, for tests too
        self.hosts_file = self.folder / "hosts.data"  # every node's name and IP
        self.standby: Optional[OpenSm] = None
        self._opensm_args = opensm_args
        self._opensm_options: dict[str, object] = {
            "lmc": lmc,
            "qos": "FALSE" if qos is None else "TRUE",
            "partition_config_file": self._write("partitions.conf", partitions),
            "qos_policy_file": self._write("qos.conf", qos or ""),
            **(opensm_options or {}),
        }
        try:
            self._start(mixed_mtus)
        except BaseException:
            self._workspace.close()
            raise

    def _start(self, mixed_mtus: bool) -> None:
        built(STANDIN)
        self.ibsim = Ibsim(self._workspace, self.topology)
        socket_path = self.folder / "relay"
        command: Command = [built(RELAY), socket_path, self.ibsim.socket_name]
        relay = Service(self._workspace, self.folder / "relay.log", command, {})
        relay.start()
        relay.wait_for_log("listening")
        socket_path.chmod(0o777)
        self._relay = Relay(socket_path)
        if mixed_mtus:
            self._relay.command("mix-mtus")
        self.sa = SaTap(self._relay, self.node)
        self.opensm = self._start_opensm(1, priority=1)
        self.opensm.wait_for_sweep()

        self._guids = self.topology.port_guids or [node.guid for node in self.nodes]
        prefix = self.node(1).port.prefix
        gids = {n: gid_text(prefix << 64 | guid) for n, guid in enumerate(self._guids, 1)}
        self.hosts_file.write_text(
            "".join(f"{node_ip(n)} {gid}\nnode{n} {gid}\n" for n, gid in gids.items())
        )

    def close(self) -> None:
        self._relay.close()
        self._workspace.close()

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def logs(self, lines: int = 40) -> dict[str, str]:
        """The end of every program's log, by file."""
        return {
            str(path.relative_to(self.folder)): "\n".join(text.splitlines()[-lines:])
            for path in sorted(self.folder.rglob("*.log"))
            if (text := path.read_text(errors="replace"))
        }

    # Nodes, and what runs on them

    def node(self, which: NodeRef) -> Node:
        if isinstance(which, Node):
            return which
        number = which if isinstance(which, int) else int(which.removeprefix("node"))
        if not 1 <= number <= len(self.topology.adapters):
            raise ValueError(f"this lab has no node{number}")
        if number not in self._nodes:
            name = self.topology.adapters[number - 1]
            leaf = self.topology.leaves[name]
            self._nodes[number] = Node(self._workspace, self._relay, number, name, leaf)
        return self._nodes[number]

    @property
    def nodes(self) -> list[Node]:
        return [self.node(n) for n in range(1, len(self.topology.adapters) + 1)]

    def nodes_on(self, leaf: str) -> list[Node]:
        return [node for node in self.nodes if node.leaf == leaf]

    def sandbox(self, node: NodeRef = 2, *, network: bool = False) -> Sandbox:
        return Sandbox(self.node(node), network)

    def daemon(
        self,
        node: NodeRef = 2,
        config: Optional[Mapping[str, Any]] = None,
        args: Command = (),
        *,
        sandbox: Sandbox | bool = False,
        env: Optional[Mapping[str, str]] = None,
        wrapper: Command = (),
        start: bool = True,
    ) -> Daemon:
        """Start ibresolved. `config` is merged over the lab's YAML, and None removes a key.

        In a sandbox (True makes one) its runtime folder is /run, where stock clients find it.
        `wrapper` goes before its command, as in ["prlimit", "--nofile=64"].
        """
        node = self.node(node)
        place = self.sandbox(node) if sandbox is True else sandbox or None
        daemon = Daemon(node, self.hosts_file, config or {}, args, place, env or {}, wrapper)
        if start:
            daemon.start()
            daemon.wait_ready()
        return daemon

    def ibacm(
        self,
        node: NodeRef = 3,
        opts: Optional[Mapping[str, object]] = None,
        *,
        addresses: Optional[Sequence[str]] = None,
        sandbox: Optional[Sandbox] = None,
    ) -> Ibacm:
        """Start Debian's ibacm. `addresses` are bare ones, or whole lines of its address file."""
        ibacm = Ibacm(sandbox or self.sandbox(node), self.hosts_file, opts or {}, addresses)
        ibacm.start()
        ibacm.wait_ready()
        return ibacm

    # The oracle

    def paths(
        self, source: NodeRef, destination: Optional[NodeRef] = None, **fields: int | str | None
    ) -> list[PathRecord]:
        """What saquery on `source` gets for a destination (a node or a GID), or for all of them.

        `fields` are saquery's options: pkey, service_id, qos_class, tclass, sl, mtu, rate, slid,
        dlid, sgid and so on. It asks for one reversible path to each port, unless `numb_path`
        or `reversible` say otherwise; None leaves a field out.
        """
        node = self.node(source)
        query: dict[str, int | str | None] = {"sgid": node.gid, "reversible": 1, "numb_path": 1}
        if isinstance(destination, str) and ":" in destination:
            query["dgid"] = destination
        elif destination is not None:
            query["dgid"] = self.node(destination).gid
        return oracle.query_paths(node, query | fields)

    def path(
        self, source: NodeRef, destination: Optional[NodeRef] = None, **fields: int | str | None
    ) -> Optional[PathRecord]:
        """The first of `paths`, or None if the SA has no such path."""
        return next(iter(self.paths(source, destination, **fields)), None)

    def saquery(self, node: NodeRef, *arguments: str) -> str:
        return oracle.saquery(self.node(node), *arguments)

    def subscriptions(self, node: NodeRef) -> int:
        """How many notices the SA sends to the node."""
        return self.saquery(node, "IIR", self.node(node).gid).count("InformInfoRecord dump")

    # Changes to the fabric

    def unlink(self, what: NodeRef) -> None:
        """Pull all the cables of a node, or of a switch such as `node.leaf`."""
        self._change_links("Unlink", what)

    def relink(self, what: NodeRef) -> None:
        self._change_links("ReLink", what)

    @contextlib.contextmanager
    def discovering(self, switch: str, lid: int) -> Iterator[None]:
        """Relink a switch with this LID. In the block, the SM knows it but has not routed it.

        The SM is kept waiting for the switch's P_Keys, so the lab needs PATIENT_DISCOVERY.
        """
        self._relay.command("lose-smps", PKEY_TABLE)
        self.ibsim.command(f'Baselid "{switch}"[0] {lid}')
        logged = len(self.opensm.log)
        self.ibsim.command(f'ReLink "{switch}"')  # its trap starts the sweep
        self.opensm.wait_until(
            lambda: f"..{switch}\n" in self.saquery(self.opensm.node, "NR", str(lid)), switch
        )
        yield
        self._relay.command("lose-smps", 0)
        self.opensm.wait_for_sweep(logged)

    def change_lid(self, node: NodeRef, lid: int) -> None:
        """Give the node a free LID silently: no notice goes out, and no other port has an event."""
        node = self.node(node)
        self.ibsim.command(f'Baselid "{node.ibsim_name}"[1] {lid}')
        # Told of a handover, OpenSM adopts the LIDs that it finds, but has all ports reregister.
        # And until it has swept, it drops every SA query.
        self._relay.command("reregister", False)
        self._relay.command("hold")
        handover = ["sminfo", "-s", "3", str(self.opensm.node.lid), "1"]
        self.opensm.wait_for_sweep(len(self.opensm.log), lambda: self.opensm.node.run(handover))
        self._relay.command("release")
        self._relay.command("reregister", True)
        if node.lid != lid:
            raise RuntimeError(f"OpenSM gave {node} LID {node.lid}, not {lid}")

    def set_partitions(self, text: str) -> None:
        self._write("partitions.conf", text)
        self.opensm.sweep()

    def set_qos(self, text: str) -> None:
        if self._opensm_options["qos"] != "TRUE":
            raise ValueError('QoS is off; start the lab with qos=""')
        self._write("qos.conf", text)
        self.opensm.sweep()

    def restart_opensm(self, *, new_lids: bool = False) -> None:
        """Kill OpenSM if it still runs, and start it again.

        With `new_lids` the adapters trade LIDs, so that every old path leads to the wrong node.
        """
        self.opensm.kill()
        if new_lids:
            self.opensm.rotate_lids(set(self._guids))
        self.opensm.start()
        self.opensm.wait_for_sweep()

    def start_standby(self, node: NodeRef) -> OpenSm:
        self.standby = self._start_opensm(node, priority=0)
        self.standby.wait_for_log("Entering STANDBY state")
        self.opensm.sweep()
        return self.standby

    def fail_over(self) -> None:
        """Kill the master, and wait until the standby has taken its place as `opensm`."""
        if not self.standby:
            raise ValueError("call start_standby first")
        self.opensm.kill()
        self.opensm, self.standby = self.standby, None
        self.opensm.wait_for_takeover()

    def _start_opensm(self, node: NodeRef, priority: int) -> OpenSm:
        options: dict[str, object] = {"sm_priority": priority, **self._opensm_options}
        opensm = OpenSm(self.node(node), options, self._opensm_args)
        opensm.start()
        return opensm

    def _change_links(self, verb: str, what: NodeRef) -> None:
        is_switch = isinstance(what, str) and not what.startswith("node")
        self.ibsim.command(f'{verb} "{what if is_switch else self.node(what).ibsim_name}"')
        self._relay.command("refresh")
        # OpenSM ignores a switch that sends many traps, so do not count on them.
        if self.opensm.responsive and self.opensm.node.port.state != PortState.DOWN:
            self.opensm.sweep()

    def _write(self, name: str, text: str) -> Path:
        draft = self.folder / f"{name}.new"
        draft.write_text(text + "\n")
        os.replace(draft, self.folder / name)
        return self.folder / name
