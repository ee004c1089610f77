# SPDX-License-Identifier: MIT
"""The shipped daemon, and Debian's ibacm, on a node."""

import os
import signal
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any, Mapping, Optional, Sequence, TypeVar

import yaml

from .acm import AcmClient
from .cli import status_now
from .node import Node
from .paths import DAEMON, built
from .processes import Command, Service, free_port
from .sandbox import Sandbox
from .shell import Shell
from .waiting import wait_until

S = TypeVar("S", bound="_Server")

# For a test that counts queries exactly: on a busy machine, a late reply could cause another.
NO_REPEATS = {"sa": {"retries": 0, "timeout": "30s"}, "server": {"timeout": "30s"}}


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge, None removes a key, and any other value replaces the old one."""
    result = dict(base)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, Mapping):
            result[key] = merged(result.get(key, {}), value)
        else:
            result[key] = value
    return result


class _Server(Service, Shell):
    """As a Service it is the server; as a Shell it runs that server's clients.

    It ends with its lab, or with its own `with` block.
    """

    def __init__(
        self,
        node: Node,
        sandbox: Optional[Sandbox],
        log_file: Path,
        command: Command,
        env: Mapping[str, str],
    ) -> None:
        place = sandbox or node
        self.node = node
        self.sandbox = sandbox
        self.runtime_dir = sandbox.run_dir if sandbox else log_file.parent
        client_env = place.env | {"IBRESOLVE_RUNTIME_DIR": str(self.runtime_dir)}
        Shell.__init__(self, node.workspace, client_env, place.prefix)
        Service.__init__(
            self, node.workspace, log_file, [*place.prefix, *command], {**place.env, **env}
        )

    def __enter__(self: S) -> S:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def port(self) -> int:
        """Its TCP port on 127.0.0.1."""
        return int((self.runtime_dir / "ibacm.port").read_text())

    @property
    def socket_path(self) -> Path:
        return self.runtime_dir / "ibacm-unix.sock"

    def connect(self, *, tcp: bool = False) -> AcmClient:
        return AcmClient(self.port if tcp else self.socket_path)

    @property
    def resident_mib(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    @property
    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    @property
    def wake_ups(self) -> int:
        """How often its threads have gone to sleep."""
        statuses = (path.read_text() for path in Path(f"/proc/{self.pid}/task").glob("*/status"))
        return sum(int(text.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for text in statuses)

    @property
    def is_asleep(self) -> bool:
        return Path(f"/proc/{self.pid}/stat").read_text().rpartition(") ")[2].startswith("S")

    def wait_ready(self) -> None:
        raise NotImplementedError

    def wait_for_multicast(self) -> None:
        """Wait until a queue pair on each of its adapters receives a multicast group."""
        self.wait_until(
            lambda: all(adapter.multicast_listeners for adapter in self.node.adapters),
            f"{self.node} to join a group",
        )

    def restart(self) -> None:
        """Stop it if it still runs, start it again, and wait until it serves."""
        self.stop()
        self.start()
        self.wait_ready()


class Daemon(_Server):
    """ibresolved. `env`, `run` and `popen` are for its clients."""

    def __init__(
        self,
        node: Node,
        hosts_file: Path,
        config: Mapping[str, Any],
        args: Command,
        sandbox: Optional[Sandbox],
        env: Mapping[str, str],
        wrapper: Command,
    ) -> None:
        self.folder = node.workspace.new_folder(f"ibresolved-{node.name}")
        self.config_file = self.folder / "ibresolved.yaml"
        command = [*wrapper, built(DAEMON), "--config", self.config_file, *args]
        super().__init__(node, sandbox, self.folder / "ibresolved.log", command, env)
        self.config: dict[str, Any] = {
            "server": {"runtime_dir": "/run" if sandbox else str(self.runtime_dir), "port": 0},
            "endpoints": node.endpoints,
            "addresses": {"hosts_file": str(hosts_file)},
            "kernel": {"enabled": False},
        }
        self.configure(config)

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Merge changes into its YAML file. It reads them when it next starts or reloads."""
        self.config = merged(self.config, changes)
        self.config_file.write_text(yaml.safe_dump(self.config))

    @property
    def port(self) -> int:
        """ib_acme's TCP port on 127.0.0.1. librdmacm has another."""
        return int((self.runtime_dir / "ibacm-tcp.port").read_text())

    @property
    def log(self) -> str:
        """What it has logged since it last started. Another thread writes that, so wait for it."""
        wait_until(lambda: not self._is_writing_its_log(), "the log to be written")
        return super().log

    def _is_writing_its_log(self) -> bool:
        with suppress(OSError):  # it has exited, or a thread has
            for file in Path(f"/proc/{self.pid}/task").glob("*/stat"):
                if file.read_text().split()[1:3] in (["(log)", "R"], ["(log)", "D"]):
                    return True
        return False

    def connect_as_librdmacm(self, *, tcp: bool = False) -> AcmClient:
        """By librdmacm's names. Its requests also have tid=0."""
        return AcmClient(super().port if tcp else self.runtime_dir / "ibacm.sock")

    def wait_for_qos(self) -> None:
        """Wait until it knows whether QoS is on. Before that it refuses librdmacm."""
        self.wait_until(
            lambda: self._of_each_sa("supports_qos") <= {True, False},
            "the SA to say whether QoS is on",
        )

    def wait_for_notices(self) -> None:
        """Wait until it knows that it is subscribed, and so has dropped what it learned before."""
        self.wait_until(
            lambda: self._of_each_sa("notices") == {"subscribed"},
            "subscriptions",
        )

    def _of_each_sa(self, field: str) -> set[object]:
        return {port["sa"][field] for port in status_now(self)["ports"]} or {None}

    def reload(self, changes: Optional[Mapping[str, Any]] = None) -> None:
        """Send SIGHUP, and wait until it has taken or refused its files."""
        if changes:
            self.configure(changes)
        before = self.log.count("reloaded")
        self.signal(signal.SIGHUP)
        self.wait_until(lambda: self.log.count("reloaded") > before, "a reload")

    def start(self, **options: Any) -> None:
        self._stale_port_file = self._port_file_identity()  # a killed daemon leaves its own
        super().start(**options)

    def wait_ready(self) -> None:
        self.wait_until(
            lambda: self._port_file_identity() not in (None, self._stale_port_file),
            f"ibresolved on {self.node} to publish its port",
        )

    def _port_file_identity(self) -> Optional[tuple[int, int]]:
        try:
            status = (self.runtime_dir / "ibacm.port").stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns


class Ibacm(_Server):
    """Debian's ibacm, always in a sandbox. `env`, `run` and `popen` are for its clients."""

    def __init__(
        self,
        sandbox: Sandbox,
        hosts_file: Path,
        opts: Mapping[str, object],
        addresses: Optional[Sequence[str]],
    ) -> None:
        node = sandbox.node
        self.folder = node.workspace.new_folder(f"ibacm-{node.name}")
        defaults = {
            "log_file": "stderr",
            "lock_file": self.folder / "ibacm.pid",
            "server_mode": "unix",
            "server_port": 6125 if sandbox.network else free_port(),
            "support_ips_in_addr_cfg": 1,
            "addr_preload": "acm_hosts",
            "addr_data_file": hosts_file,
        }
        self.opts_file = self.folder / "ibacm_opts.cfg"
        self.opts_file.write_text("".join(f"{k} {v}\n" for k, v in merged(defaults, opts).items()))
        self.addr_file = self.folder / "ibacm_addr.cfg"
        self.addr_file.write_text(
            "".join(
                f"{address}\n" if " " in address else f"{address} ibsim0 1 default\n"
                for address in addresses or [node.name, "127.0.0.1", node.ip]
            )
        )
        # As systemd starts it; otherwise it dies when a client leaves before its answer.
        start = ["env", "--ignore-signal=PIPE"]
        command: Command = [*start, "ibacm", "-P", "-A", self.addr_file, "-O", self.opts_file]
        super().__init__(node, sandbox, self.folder / "ibacm.log", command, {})

    def wait_ready(self) -> None:
        """It refuses lookups until it has joined its group."""
        self.wait_for_multicast()
        self.wait_until(self._listens, f"ibacm on {self.node} to listen")

    def _listens(self) -> bool:
        if not (self.runtime_dir / "ibacm.port").exists():
            with socket.socket(socket.AF_UNIX) as client:
                return client.connect_ex(str(self.socket_path)) == 0
        # It writes the file before it listens, and may be in another network namespace.
        port = (self.runtime_dir / "ibacm.port").read_text().strip()
        listener = f":{int(port or 0):04X} 00000000:0000 0A"
        return listener in Path(f"/proc/{self.pid}/net/tcp").read_text()
