# SPDX-License-Identifier: MIT
"""Cold answers with the fabric map beside those from the SA, and its cost to an idle node."""

import contextlib
import itertools
import time
from dataclasses import replace
from pathlib import Path
from typing import Callable, Iterable, Iterator, Mapping, Optional

from lab.rig import Attribute, Daemon, Ibacm, Lab, MapSite, Method, PathRecord
from lab.rig.endpoints import SaClient

from . import peers
from .cold import SINGLE_LOOKUPS
from .contestants import (
    CLIENT_CPU,
    NODE,
    SERVER_CPU,
    Contestant,
    Plan,
    contestant,
    cpu_seconds,
    start,
    start_all,
)
from .estimate import DGID, FROM_HERE
from .map_site import map_daemons, publishing
from .results import IBACM, MAP, NONE, OURS, Ratio, Row, map_row

SERVICE_ID = 0b11  # the components of its two halves
TCP_PORT_SPACE = 0x0106 << 16
NAMED_PORT, NAMED_SL, OTHER_PORTS = 4420, 3, range(40_000, 40_008)
POLICY = f"""qos-ulps
default : 0
any, service-id {TCP_PORT_SPACE | NAMED_PORT:#x} : {NAMED_SL}
end-qos-ulps"""

Answers = Mapping[PathRecord, PathRecord]  # by query


def queries_of_nodes(lab: Lab) -> tuple[int, int]:
    """Those of all other nodes, and those of the SM's host, where only the publisher runs."""
    while True:  # the publisher may ask between the two readings
        publisher, total = lab.sa.count(lab.opensm.node), lab.sa.count()
        if publisher == lab.sa.count(lab.opensm.node):
            return total - publisher, publisher


@contextlib.contextmanager
def start_job(site: MapSite, name: str, expected: Mapping[int, Path]) -> Iterator[list[Contestant]]:
    if name == MAP:
        with map_daemons(site, expected) as daemons:
            yield [contestant(daemon, file) for daemon, file in zip(daemons, expected.values())]
    else:
        with start_all(site.lab, name, expected) as contestants:
            yield contestants


def launch(site: MapSite, plan: Plan, size: int, fabric: int) -> list[Row]:
    lab, job = site.lab, range(NODE, NODE + size)
    expected = {node: peers.write(lab, peers.from_saquery(lab, node, job)) for node in job}
    duration = Row(f"{size} nodes of {fabric:,}, all to all, a stock client on each, ms")
    queries = Row("SA queries of those nodes", at_most=size)
    publisher = Row("the publisher's in that time")
    for _, name in itertools.product(range(plan.map_rounds), (NONE, IBACM, OURS, MAP)):
        with start_job(site, name, expected) as (first, *others):
            lab.sa.reset_counts()
            duration[name].add(first.load("clients", others=others, kernel=1).seconds * 1000)
            of_nodes, of_publisher = queries_of_nodes(lab)
        queries[name].add(of_nodes)
        if name == MAP:
            publisher[MAP].add(of_publisher)
    return [duration, queries, publisher]


def cold_and_cached(site: MapSite, plan: Plan, words: str, client_cpu: int) -> list[Row]:
    """Each round has new servers, on a node of its own."""
    lab = site.lab
    cached = Row(f"a cached lookup{words}, µs")
    cold = Row(f"a cold lookup{words}, µs", at_most=1.2)
    cold.ratio = Ratio("cold with the map / cached without", cold[MAP], cached[OURS])
    with map_daemons(site, range(NODE, NODE + plan.slow_rounds)) as daemons:
        for daemon in daemons:
            node = daemon.node.number
            table = peers.from_saquery(lab, node, range(1, plan.nodes + 1))
            everyone, few = peers.write(lab, table), peers.write(lab, table[:SINGLE_LOOKUPS])
            nobody = Contestant(NONE, 0, daemon.node, "-", few)
            nobody.load("clients", cpu=client_cpu, kernel=1).add_latency(cold[NONE])
            for name in (IBACM, OURS):
                with start(lab, name, node) as server:
                    each = contestant(server, everyone)
                    each.pin(SERVER_CPU)
                    replace(each, peers=few).load("trip", cpu=client_cpu).add_latency(cold[name])
                    each.load("trip")
                    each.load("trip", cpu=client_cpu).add_latency(cached[name])
            each = contestant(daemon, everyone)
            each.pin(SERVER_CPU)
            for row in (cold, cached):
                each.load("trip", cpu=client_cpu).add_latency(row[MAP])
    return [cached, cold]


def ask_sa(client: SaClient, query: PathRecord) -> PathRecord:
    data = bytes(replace(query, num_paths=1))
    reply = client.ask(Method.GET, Attribute.PATH_RECORD, data, FROM_HERE | DGID | SERVICE_ID)
    return PathRecord.from_bytes(reply.data[:64])


def count_queries(
    lab: Lab, answers: Answers, look_up: Callable[[PathRecord], Optional[PathRecord]]
) -> int:
    lab.sa.reset_counts()
    for query, expected in answers.items():
        if (answer := look_up(query)) != expected:
            raise RuntimeError(f"got {answer}, where the SA says {expected}")
    return queries_of_nodes(lab)[0]


def count_server_queries(lab: Lab, answers: Answers, server: Daemon | Ibacm) -> int:
    """The lab has no netlink, so the kernel's fields go over the daemon's socket."""
    with server.connect() as client:
        return count_queries(
            lab,
            answers,
            lambda q: client.path(
                sgid=q.sgid, dgid=q.dgid, pkey=q.pkey, service_id=q.service_id, reversible=True
            ),
        )


def under_qos(site: MapSite, plan: Plan) -> Row:
    lab, node = site.lab, site.lab.node(NODE)
    plain = [path for _, path in peers.from_saquery(lab, NODE, range(1, plan.job + 2))]

    def from_sa(ports: Iterable[int]) -> Answers:
        queries = (replace(p, service_id=TCP_PORT_SPACE | port) for port in ports for p in plain)
        with node.sa_client(oracle=True) as oracle:
            return {query: ask_sa(oracle, query) for query in queries}

    named, paths = from_sa([NAMED_PORT]), from_sa(OTHER_PORTS)
    if any(path.sl != NAMED_SL for path in named.values()):
        raise RuntimeError("OpenSM has not loaded the QoS policy")
    row = Row(
        f"SA queries under QoS, for {len(plain)} nodes × {len(OTHER_PORTS)} unnamed service ports",
        at_most=0,
    )
    with node.sa_client() as kernel:
        row[NONE].add(count_queries(lab, paths, lambda path: ask_sa(kernel, path)))
    for name in (IBACM, OURS):
        with start(lab, name) as server:
            if isinstance(server, Daemon):
                server.wait_for_qos()
            row[name].add(count_server_queries(lab, paths, server))
    with map_daemons(site, [NODE]) as (daemon,):
        row[MAP].add(count_server_queries(lab, paths, daemon))
        count_server_queries(lab, named, daemon)  # the map must not pass by ignoring the rule
    return row


def idle_node(site: MapSite, plan: Plan) -> list[Row]:
    with map_daemons(site, [NODE]) as (daemon,):
        pids = {"daemon": daemon.pid, "fetcher": site.fetchers[daemon].pid}
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        time.sleep(seconds := 3 * plan.idle_seconds)
        return [
            map_row(
                f"an idle node's {name}, µs of CPU/s",
                (cpu_seconds(pid) - before[name]) * 1e6 / seconds,
            )
            for name, pid in pids.items()
        ]


def measure(lab: Lab, plan: Plan) -> list[Row]:
    with publishing(lab, plan) as site:
        rows = launch(site, plan, plan.job, plan.nodes)
        singles = cold_and_cached(site, plan, "", CLIENT_CPU)
        singles += cold_and_cached(site, plan, " on one core", SERVER_CPU)
        singles += idle_node(site, plan)
    # The SM has a host of its own, so that the publisher's queries can be told apart.
    size = plan.small_fabric
    with Lab(size + 1) as small, publishing(small, plan) as site:
        rows += launch(site, plan, size, size)
    with Lab(size + 1, qos=POLICY) as small, publishing(small, plan) as site:
        rows.append(under_qos(site, plan))
    return rows + singles
