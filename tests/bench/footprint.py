# SPDX-License-Identifier: MIT
"""What the daemon costs its node: with a full subnet, with many clients, and with nothing to do."""

import contextlib
import time
from dataclasses import replace
from pathlib import Path
from typing import Mapping, Optional, Sequence

from lab.rig import Daemon, Lab, acm
from lab.rig.endpoints import gid_text
from lab.rig.paths import built

from . import peers
from .cached import GROUP, turns
from .contestants import (
    CLIENT_CPU,
    IBACM_ABORTS,
    NODE,
    PROGRAMS,
    SERVER_CPU,
    Contestant,
    Plan,
    contestant,
    cpu_seconds,
    start,
)
from .results import IBACM, OURS, Ratio, Row

FEW = 64
INVENTED_GUIDS = 0x0002_C903_0000_0000


def invent_subnet(lab: Lab, size: int) -> list[peers.Peer]:
    """A port for every LID, with paths like the SA's. The daemon's own port keeps its place."""
    own, like = lab.paths(NODE, NODE)[0], lab.paths(NODE, 1)[0]
    prefix = lab.node(NODE).port.prefix << 64
    paths = (
        replace(like, dlid=lid, dgid=gid_text(prefix | INVENTED_GUIDS + lid))
        for lid in range(1, size + 1)
    )
    return [
        (f"127.2.{path.dlid >> 8}.{path.dlid & 255}", own if path.dlid == own.dlid else path)
        for path in paths
    ]


def write_hosts(lab: Lab, subnet: Sequence[peers.Peer]) -> dict[str, object]:
    file = lab.folder / f"hosts-{len(subnet)}.data"
    file.write_text("".join(f"{ip} {path.dgid}\n" for ip, path in subnet))
    return {"addresses": {"hosts_file": str(file)}}


def filled_by_snapshot(
    lab: Lab,
    subnet: Sequence[peers.Peer],
    expected: Path,
    settings: Optional[Mapping[str, object]] = None,
) -> Daemon:
    """Its cache is as if the SA had answered: one entry for each path."""
    with lab.daemon(NODE, write_hosts(lab, subnet)) as daemon, daemon.connect() as client:
        client.path(dgid=lab.node(1).gid)
    snapshot = daemon.runtime_dir / "ibresolved/snapshot"
    daemon.run([built(PROGRAMS / "bench-fill-snapshot"), snapshot, expected])
    daemon.configure(settings or {})
    daemon.restart()
    daemon.wait_for_multicast()
    return daemon


def write_route_dump(lab: Lab, subnet: Sequence[peers.Peer]) -> Path:
    lines = []
    for _, path in subnet:
        guid = int.from_bytes(bytes(path)[16:24], "big")
        lines.append(f'Channel Adapter {guid:#018x}, base LID {path.dlid}, "node", port 1')
        if path.dlid == path.slid:
            lines += [f"{p.dlid:#06x} : {p.sl} : {p.mtu & 63} : {p.rate & 63}" for _, p in subnet]
    dump = lab.folder / "routes.dump"
    dump.write_text("\n".join(lines) + "\n")
    return dump


def filled_by_route_dump(lab: Lab, subnet: Sequence[peers.Peer]) -> Daemon:
    """Its cache has two entries for each path, by GID and by LID."""
    dump = write_route_dump(lab, subnet)
    daemon = lab.daemon(NODE, write_hosts(lab, subnet) | {"paths": {"route_file": str(dump)}})
    daemon.wait_for_log(f"took {len(subnet)} paths")
    return daemon


def warmed(daemon: Daemon, expected: Path) -> Contestant:
    """Asking for every path puts it in the shared table too."""
    ours = contestant(daemon, expected)
    ours.load("batch")
    ours.pin(SERVER_CPU)
    return ours


def hit_times(plan: Plan, mode: str, words: str, trio: Sequence[Contestant]) -> list[Row]:
    rows = [
        Row(f"{words}, {FEW} paths, µs"),
        Row(f"with {plan.full_subnet:,} paths, asking for {FEW}, µs", at_most=1.5),
        Row(f"with {plan.full_subnet:,} paths, asking for all, µs", at_most=1.5),
    ]
    group = GROUP if mode == "library" else 1
    for each in turns(plan, trio):
        timing = each.load(mode, cpu=CLIENT_CPU, milliseconds=plan.milliseconds, group=group)
        timing.add_latency(rows[trio.index(each)][OURS])
    for row in rows[1:]:
        row.ratio = Ratio(f"over {FEW} paths", row[OURS], rows[0][OURS])
    return rows


def full_subnet(lab: Lab, plan: Plan) -> list[Row]:
    subnet = invent_subnet(lab, plan.full_subnet)
    few = subnet[:: len(subnet) // FEW][:FEW]
    all_file, few_file = peers.write(lab, subnet), peers.write(lab, few)
    memory = Row(f"resident with {len(subnet):,} hosts and paths, MiB", at_most=32)
    seeded = Row("the same from a route dump, which has each by LID too, MiB")
    with filled_by_route_dump(lab, subnet) as daemon:
        warmed(daemon, all_file)
        seeded[OURS].add(daemon.resident_mib)

    with (
        filled_by_snapshot(lab, few, few_file) as small,
        filled_by_snapshot(lab, subnet, all_file) as large,
    ):
        trio = [warmed(small, few_file), warmed(large, few_file), warmed(large, all_file)]
        memory[OURS].add(large.resident_mib)
        folders = (str(daemon.runtime_dir) for daemon in (small, large, large))
        by_table = [replace(each, where=folder) for each, folder in zip(trio, folders)]
        return [
            memory,
            seeded,
            *hit_times(plan, "trip", "Unix round trip", trio),
            *hit_times(plan, "library", "`ibresolve_path`", by_table),
        ]


def many_clients(lab: Lab, plan: Plan) -> list[Row]:
    alone = Row(f"resident with {plan.nodes:,} hosts and one path, MiB")
    crowded = Row(f"the same with {plan.many_idle:,} clients that have each asked, MiB")
    crowded[IBACM].excuse = IBACM_ABORTS
    question, answer = acm.request(lab.node(1).ip), lab.path(NODE, 1)
    with start(lab, IBACM) as ibacm, ibacm.connect() as client:
        client.ask(question)
        alone[IBACM].add(ibacm.resident_mib)
    with start(lab, OURS) as daemon, contextlib.ExitStack() as clients:
        for row, count in ((alone, 1), (crowded, plan.many_idle - 1)):
            for _ in range(count):
                if clients.enter_context(daemon.connect()).ask(question).path != answer:
                    raise RuntimeError("one of many clients got a wrong answer")
            row[OURS].add(daemon.resident_mib)
    return [alone, crowded]


def idle(lab: Lab, plan: Plan) -> list[Row]:
    empty = Row("idle with an empty cache, wake-ups/s", at_most=1)
    full = Row("idle with a filled cache and shared table, wake-ups/s", at_most=1)
    cpu = Row("its CPU time then, µs/s")
    with contextlib.ExitStack() as stack:
        servers = []
        cases = [(row, name) for row in (empty, full) for name in (IBACM, OURS)]
        for node, (row, name) in enumerate(cases, NODE):
            servers.append(stack.enter_context(start(lab, name, node)))
            if row is full:
                everyone = peers.from_saquery(lab, node, range(1, plan.nodes + 1))
                contestant(servers[-1], peers.write(lab, everyone)).load("batch")
        time.sleep(plan.idle_seconds / 4)  # the timeouts of answered queries run out
        before = [(server.wake_ups, cpu_seconds(server.pid)) for server in servers]
        time.sleep(plan.idle_seconds)
        for (row, name), server, (wake_ups, used) in zip(cases, servers, before):
            row[name].add((server.wake_ups - wake_ups) / plan.idle_seconds)
            if row is full:
                cpu[name].add((cpu_seconds(server.pid) - used) * 1e6 / plan.idle_seconds)
    return [empty, full, cpu]


def measure(lab: Lab, plan: Plan) -> list[Row]:
    return many_clients(lab, plan) + idle(lab, plan)
