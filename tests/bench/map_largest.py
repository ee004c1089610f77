# SPDX-License-Identifier: MIT
"""The map of a fabric that nearly fills the LID space: its costs, and whether it is exact."""

import random
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Callable, Iterator, TypeVar

from lab.rig import Attribute, Lab, MapSite, Method, fabrics, waiting
from lab.rig.endpoints import gid_bytes
from lab.rig.map_site import Publisher
from lab.rig.node import node_ip
from lab.rig.paths import MAP_TOOL, built
from lab.rig.processes import Command
from lab.rig.topology import FIRST_PORT_GUID, Topology

from . import peers
from .contestants import NODE, Plan, contestant, cpu_seconds, start
from .estimate import FROM_HERE
from .map_site import map_daemons, publishing, sm_cpu_percent
from .results import MAP, OURS, Row, map_row

T = TypeVar("T")

PATIENCE = 3600  # seconds
SLOW_LINKS = 20
DAEMONS_AT_ONCE = 20
NODE_MIB = 8


def topology(nodes: int) -> Topology:
    cabling = fabrics.tree(nodes, 32, 8, pod_size=16, cores=4, slow_links=SLOW_LINKS)
    guids = [FIRST_PORT_GUID + 2 * index for index in range(nodes)]
    return replace(cabling.topology(), port_guids=guids)


def mib(pid: int, field: str) -> float:
    """A field of the process's smaps_rollup or status."""
    text = "".join(Path(f"/proc/{pid}/{name}").read_text() for name in ("smaps_rollup", "status"))
    return int(text.split(f"\n{field}:")[1].split()[0]) / 1024


def sa_row(lab: Lab, source: int) -> Path:
    """The SA's paths to every other node. They stay in wire form, since parsing takes seconds."""
    query = struct.pack(">24x16s9xBH", gid_bytes(lab.node(source).gid), 0x81, 0xFFFF)
    with lab.node(source).sa_client(oracle=True) as client:
        table = client.ask(Method.GET_TABLE, Attribute.PATH_RECORD, query, FROM_HERE).data
    records = (table[at : at + 64] for at in range(0, len(table) - 63, 64))
    by_guid = {int.from_bytes(record[16:24], "big"): record for record in records}
    row = ((n, by_guid[guid]) for n, guid in enumerate(lab.topology.port_guids or [], 1))
    return peers.write_wire(lab, ((node_ip(n), path) for n, path in row if n != source))


def reads(lab: Lab, plan: Plan) -> Iterator[Row]:
    """Without a folder, `verify` reads the subnet once, just as the publisher does."""
    row = Row("OpenSM's CPU time for one read of the subnet, s", at_most=5)
    config = lab.opensm.config_file
    verify: Command = [built(MAP_TOOL), "verify", "--rows", "1", "--opensm-config", config]
    for _ in range(plan.launch_rounds):
        before = cpu_seconds(lab.opensm.pid)
        lab.opensm.node.run(verify, timeout=PATIENCE)
        row[MAP].add(cpu_seconds(lab.opensm.pid) - before)
    yield row


def publication(site: MapSite, plan: Plan) -> Iterator[Row]:
    publisher = site.publisher
    size = (publisher.folder / publisher.next_lease().map_name).stat().st_size
    yield map_row("the map, kB", size / 1000, at_most=1000)
    share, age = with_oldest_lease(
        publisher, lambda: sm_cpu_percent(site.lab, 6 * plan.idle_seconds)
    )
    yield map_row("OpenSM's CPU between audits while nothing changes, %", share, at_most=5)
    yield map_row("the lease's greatest age in that time, s", age)
    yield map_row("one read's wait for the SA, s", publisher.metric("last_read_seconds"))


def node_memory(site: MapSite) -> Iterator[Row]:
    lab = site.lab
    fresh = Row("the daemon, resident before any lookup, MiB")
    used = Row("the same after a lookup of every node, MiB")
    expected = sa_row(lab, NODE)
    with start(lab, OURS) as plain, map_daemons(site, [NODE]) as (mapped,):
        for name, daemon in ((OURS, plain), (MAP, mapped)):
            fresh[name].add(daemon.resident_mib)
            contestant(daemon, expected).load("batch", kernel=1)
            used[name].add(daemon.resident_mib)
        fetcher = site.fetchers[mapped]
        pss, rss, own = (mib(fetcher.pid, field) for field in ("Pss", "Rss", "Anonymous"))
        files = sum(file.stat().st_size for file in fetcher.folder.iterdir()) / 2**20
    more = max(row[MAP].median - row[OURS].median for row in (fresh, used))
    yield from (fresh, used)
    yield map_row("the most that the map adds to the daemon, MiB", more)
    yield map_row("the fetcher's anonymous memory, MiB", own)
    yield map_row("its PSS, MiB", pss)
    yield map_row("its RSS, MiB", rss)
    yield map_row("its files, MiB", files)
    for words, size in (("PSS", pss), ("RSS", rss)):
        title = f"more on a node in all, by the fetcher's {words}, MiB"
        yield map_row(title, more + size + files, at_most=NODE_MIB)


def exact_rows(site: MapSite, plan: Plan) -> Iterator[Row]:
    """A wrong or missing answer ends the run."""
    lab = site.lab
    sources = random.sample(range(NODE, plan.largest_fabric + 1), plan.sampled_rows)
    answers = queries = 0
    for first in range(0, len(sources), DAEMONS_AT_ONCE):
        with map_daemons(site, sources[first : first + DAEMONS_AT_ONCE]) as daemons:
            for daemon in daemons:
                expected = sa_row(lab, daemon.node.number)
                answers += contestant(daemon, expected).load("batch").answers
                queries += lab.sa.path_queries(daemon.node)
                expected.unlink()
    yield map_row(f"answers on {len(sources)} random nodes, all equal to the SA's", answers)
    yield map_row("path queries of those nodes", queries, at_most=0)


def with_oldest_lease(publisher: Publisher, work: Callable[[], T]) -> tuple[T, float]:
    """The work's result, and the greatest age that the published lease had meanwhile."""
    ages = []
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(work)

        def sample() -> bool:
            if lease := publisher.lease:
                ages.append(time.time() - lease.agreed_at / 1000)
            return result.done()

        publisher.wait_until(sample, "the work to end")
    return result.result(), max(ages)


def departure(site: MapSite, plan: Plan) -> Iterator[Row]:
    lab, publisher = site.lab, site.publisher
    victim = lab.node(plan.largest_fabric)
    guid = victim.guid

    def unlink() -> tuple[float, float]:
        began, logged = time.monotonic(), len(lab.opensm.log)
        # The switch's trap starts a sweep. Lab.unlink would ask for a second one.
        lab.ibsim.command(f'Unlink "{victim.ibsim_name}"')
        lab.opensm.wait_for_sweep(logged)
        swept = time.monotonic()
        publisher.next_lease(lambda lease: guid in lease.changed_ports)
        return swept - began, time.monotonic() - swept

    (sweep, rest), age = with_oldest_lease(publisher, unlink)
    yield map_row("OpenSM's heavy sweep after a departure, s", sweep)
    yield map_row("from its end until a new lease tells of it, s", rest)
    yield map_row("the lease's greatest age in that time, s", age)
    yield map_row("the publisher, resident, MiB", mib(publisher.pid, "Rss"))
    yield map_row("the same at its peak, MiB", mib(publisher.pid, "VmHWM"))


def measure(_: Lab, plan: Plan) -> list[Row]:
    with waiting.patience(PATIENCE), Lab(fabric=topology(plan.largest_fabric)) as lab:
        rows = list(reads(lab, plan))
        with publishing(lab, plan) as site:
            rows += publication(site, plan)
            rows += node_memory(site)
            rows += exact_rows(site, plan)
            rows += departure(site, plan)
    return rows
