# SPDX-License-Identifier: MIT
"""What changes cost: hits in the shared table, and the delay of cached answers in a full subnet."""

import json
import socket
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable, Iterator, Sequence

from lab.rig import Daemon, Lab, wait_until
from lab.rig.cli import ask, cli, status_now
from lab.rig.paths import built

from . import footprint, peers
from .contestants import NODE, PROGRAMS, Plan, contestant
from .results import OURS, Ratio, Row

NOTICES: dict[str, object] = {"sa": {"notices": True}}
LONGEST_DELAY_MS = 10


def notices(daemon: Daemon) -> int:
    page = cli(daemon, "metrics").stdout.splitlines()
    return next(int(line.split()[1]) for line in page if line.startswith("ibresolved_sa_notices"))


def unlink_and_wait(lab: Lab, daemon: Daemon, what: str, ports: int) -> None:
    before = notices(daemon)
    lab.unlink(what)
    wait_until(lambda: notices(daemon) >= before + ports, f"the notices about {what}")


def table_hits(lab: Lab) -> Iterator[Row]:
    sandbox = lab.sandbox(NODE, network=True)
    leaver = lab.nodes[-1].name
    ips = [node.ip for node in lab.nodes[NODE:-1]]
    with lab.daemon(NODE, NOTICES, sandbox=sandbox) as daemon:
        daemon.wait_for_notices()

        def ip(words: str) -> Callable[[], object]:
            return lambda: sandbox.run(["ip", *words.split()])

        events: dict[str, Callable[[], object]] = {
            "a new veth pair": ip("link add near type veth peer name far"),
            "a new route elsewhere": ip("route add blackhole 198.51.100.0/24"),
            "a node never asked for has left": lambda: unlink_and_wait(lab, daemon, leaver, 1),
        }
        for name, event in events.items():
            ask(daemon, "query", *ips)
            event()
            status_now(daemon)  # the daemon reads network events before it answers a command
            results = ask(daemon, "query", *ips)["results"]
            row = Row(f"shared table hits after {name}, %", at_least=100)
            row[OURS].add(100 * sum(result["from_table"] for result in results) / len(results))
            yield row
    lab.relink(leaver)


def flush_seconds(daemon: Daemon, gid: str) -> float:
    """Over the control socket itself, because starting resolve-cli would take far longer."""
    request = json.dumps({"version": 1, "command": "flush", "destination": f"gid:{gid}"}) + "\n"
    with socket.socket(socket.AF_UNIX) as control:
        control.connect(str(daemon.runtime_dir / "ibresolved/control"))
        began = time.perf_counter()
        control.sendall(request.encode())
        reply = control.recv(4096)
        seconds = time.perf_counter() - began
    if json.loads(reply)["result"]["paths"] != 1:
        raise RuntimeError(f"flushing {gid} gave {reply!r}")
    return seconds


def one_port(lab: Lab, plan: Plan, subnet: Sequence[peers.Peer]) -> list[Row]:
    few = subnet[-footprint.FEW :]
    rows = [
        Row(f"invalidating one port among {len(few)} paths, µs"),
        Row(f"among {len(subnet):,}, µs", at_most=1.5),
    ]
    for _ in range(plan.launch_rounds):
        for row, paths in zip(rows, (few, subnet)):
            expected = peers.write(lab, paths)
            with footprint.filled_by_snapshot(lab, paths, expected) as daemon:
                contestant(daemon, expected).load("batch")
                times = [flush_seconds(daemon, path.dgid) for _, path in few]
            row[OURS].add(statistics.median(times) * 1e6)
    rows[1].ratio = Ratio(f"over {len(few)} paths", rows[1][OURS], rows[0][OURS])
    return rows


def longest_delay(lab: Lab, daemon: Daemon, work: Callable[[Daemon], object]) -> float:
    """The client asks for the daemon's own address, which no flush takes out of the cache."""
    own_ip = lab.node(NODE).ip
    with daemon.connect() as client:
        own_path = client.path(own_ip, "127.0.0.1")
    if not own_path or own_path.dlid != lab.node(NODE).lid:
        raise RuntimeError(f"the daemon's path to itself is {own_path}")
    expected = peers.write(lab, [(own_ip, own_path)])
    command: list[str | Path] = [built(PROGRAMS / "bench-load"), "watch"]
    command += [daemon.env["IBLAB_NODE"], daemon.socket_path, expected]
    with daemon.popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as watcher:
        watcher.stdout.readline()
        work(daemon)
        time.sleep(0.2)  # the daemon frees what it has dropped in later turns
        output, _ = watcher.communicate()
    if watcher.returncode != 0:
        raise RuntimeError("a cached answer was wrong or missing")
    return float(json.loads(output)["longest_ns"]) / 1e6


def delays(lab: Lab, plan: Plan, subnet: Sequence[peers.Peer]) -> Iterator[Row]:
    expected = peers.write(lab, subnet)
    other_hosts = footprint.write_hosts(lab, subnet[:-1])
    route_dump = {"paths": {"route_file": str(footprint.write_route_dump(lab, subnet))}}
    leaf = lab.nodes[-1].leaf

    def read_route_dump(daemon: Daemon) -> None:
        Path(route_dump["paths"]["route_file"]).touch()
        daemon.reload(route_dump)
        daemon.wait_for_log("paths from the route file")

    def lose_leaf(daemon: Daemon) -> None:
        unlink_and_wait(lab, daemon, leaf, len(lab.nodes_on(leaf)))
        lab.relink(leaf)

    def restart_sm(daemon: Daemon) -> None:
        lab.restart_opensm()
        daemon.wait_for_log("port event; dropped")

    works: dict[str, Callable[[Daemon], object]] = {
        "nothing": lambda daemon: None,
        "`status` and `metrics`": lambda daemon: (status_now(daemon), cli(daemon, "metrics")),
        "`cache`": lambda daemon: cli(daemon, "cache"),
        "`flush`": lambda daemon: cli(daemon, "flush"),
        "`verify`": lambda daemon: cli(daemon, "verify", status=(0, 1), timeout=300),
        "a reload with another hosts file": lambda daemon: daemon.reload(other_hosts),
        "a reload with a route dump": read_route_dump,
        "the notices about a leaf switch": lose_leaf,
        "a port event": restart_sm,
    }
    for name, work in works.items():
        row = Row(f"the slowest cached answer during {name}, ms", at_most=LONGEST_DELAY_MS)
        for _ in range(plan.launch_rounds):
            with footprint.filled_by_snapshot(lab, subnet, expected, NOTICES) as daemon:
                daemon.wait_for_notices()
                contestant(daemon, expected).load("batch")
                row[OURS].add(longest_delay(lab, daemon, work))
        yield row


def bulk_replies(lab: Lab, plan: Plan) -> list[Row]:
    rows = {
        case: Row(f"the longest turn of the core with a bulk reply that {words}, ms", at_most=10)
        for case, words in (("new", "fills the cache"), ("changed", "changes every LID"))
    }
    for _ in range(plan.launch_rounds):
        command: list[str | Path] = [built(PROGRAMS / "bench-bulk-turns"), str(plan.full_subnet)]
        for case, nanoseconds in json.loads(lab.node(NODE).run(command).stdout).items():
            rows[case][OURS].add(nanoseconds / 1e6)
    return list(rows.values())


def measure(_: Lab, plan: Plan) -> list[Row]:
    """It changes the fabric, so it has a lab of its own."""
    nodes = 2 * plan.small_fabric
    with Lab(nodes, leaf_size=nodes // 8) as lab:
        real = {
            path.dlid: (ip, path) for ip, path in peers.from_saquery(lab, NODE, range(1, nodes + 1))
        }
        invented = footprint.invent_subnet(lab, plan.full_subnet)
        subnet = [real.get(path.dlid, (ip, path)) for ip, path in invented]
        return [
            *table_hits(lab),
            *one_port(lab, plan, subnet),
            *delays(lab, plan, subnet),
            *bulk_replies(lab, plan),
        ]
