# SPDX-License-Identifier: MIT
"""Answers from a warm cache. The servers stay up, and take turns within every round."""

import contextlib
from dataclasses import replace
from typing import Iterator, Sequence

from lab.rig import Lab

from . import peers
from .contestants import (
    CLIENT_CPU,
    IBACM_ABORTS,
    IBACM_CLIENT_LIMIT,
    NODE,
    SERVER_CPU,
    Contestant,
    Plan,
    Timing,
    contestant,
    cpu_seconds,
    floor,
    start,
)
from .results import FLOOR, IBACM, OURS, Ratio, Row

GROUP = 16  # calls that are timed together, where one takes little longer than reading the clock
BUSY_CLIENTS = 64


def turns(plan: Plan, contestants: Sequence[Contestant]) -> Iterator[Contestant]:
    """Each round starts with another, so that none always follows the same one."""
    for number in range(plan.rounds):
        first = number % len(contestants)
        yield from (*contestants[first:], *contestants[:first])


def able(row: Row, contestants: Sequence[Contestant], clients: int) -> list[Contestant]:
    if clients < IBACM_CLIENT_LIMIT:
        return list(contestants)
    row[IBACM].excuse = IBACM_ABORTS
    return [each for each in contestants if each.name != IBACM]


def addrinfo(plan: Plan, pair: Sequence[Contestant]) -> Iterator[Row]:
    def call(each: Contestant, source: int, threads: int) -> Timing:
        return each.load(
            "addrinfo",
            shim=each.name == OURS,
            group=GROUP if each.name == OURS else 1,
            milliseconds=plan.milliseconds,
            source=source,
            threads=threads,
        )

    for source, words in ((1, "with a source"), (0, "without a source")):
        row = Row(f"`rdma_getaddrinfo` {words}: stock, shim, µs", at_least=100)
        row.chart_label = "rdma_getaddrinfo: stock librdmacm, and the shim" * source
        for each in turns(plan, pair):
            call(each, source, threads=1).add_latency(row[each.name])
        yield row.compare(IBACM, OURS)

    one, two = Row("with a source in one thread, 1,000/s"), Row(
        "in two threads, 1,000/s", at_least=1.6
    )
    for each in turns(plan, pair):
        for threads, row in ((1, one), (2, two)):
            row[each.name].add(call(each, 1, threads).per_second / 1000)
    two.ratio = Ratio("two / one", two[OURS], one[OURS])
    yield from (one, two)


def library(plan: Plan, ibacm: Contestant, ours: Contestant) -> Row:
    row = Row("ibacm's Unix round trip, `ibresolve_path`, µs", at_least=300)
    row.chart_label = "ibacm's round trip, and a library lookup"
    for each in turns(plan, [ibacm, ours]):
        mode, group = ("library", GROUP) if each is ours else ("trip", 1)
        timing = each.load(mode, cpu=CLIENT_CPU, milliseconds=plan.milliseconds, group=group)
        timing.add_latency(row[each.name])
    return row.compare(IBACM, OURS)


def trips(plan: Plan, row: Row, trio: Sequence[Contestant], idle: int, cpu: int) -> Row:
    for each in turns(plan, able(row, trio, idle)):
        timing = each.load("trip", cpu=cpu, milliseconds=plan.milliseconds, idle=idle)
        timing.add_latency(row[each.name])
    return row.compare(OURS, FLOOR)


def busy(plan: Plan, kind: str, trio: Sequence[Contestant]) -> list[Row]:
    rate = Row(f"{kind}, {BUSY_CLIENTS} busy clients, 1,000/s", at_least=0.9)
    cost = Row("the server's CPU for each of those, µs")
    for each in turns(plan, trio):
        before = cpu_seconds(each.pid)
        timing = each.load(
            "clients", cpu=CLIENT_CPU, milliseconds=plan.milliseconds, clients=BUSY_CLIENTS
        )
        cost[each.name].add((cpu_seconds(each.pid) - before) * 1e6 / timing.answers)
        rate[each.name].add(timing.per_second / 1000)
    return [rate.compare(OURS, FLOOR), cost.compare(OURS, FLOOR)]


def arrivals(plan: Plan, kind: str, trio: Sequence[Contestant]) -> Row:
    row = Row(f"{kind}, {plan.arrivals:,} clients connect and ask at once, ms", at_most=1000)
    for each in turns(plan, able(row, trio, plan.arrivals)):
        timing = each.load("connect", cpu=CLIENT_CPU, clients=plan.arrivals)
        row[each.name].add(timing.seconds * 1000)
    return row


def sockets(plan: Plan, kind: str, trio: Sequence[Contestant]) -> Iterator[Row]:
    for idle in (0, plan.some_idle, plan.many_idle):
        title = f"{kind} round trip" + f" beside {idle:,} idle clients" * bool(idle)
        row = Row(f"{title}, µs", at_most=1.1, chart_label=title * (idle < plan.many_idle))
        yield trips(plan, row, trio, idle, CLIENT_CPU)
    yield trips(plan, Row(f"{kind} round trip on one core, µs"), trio, 0, SERVER_CPU)
    yield from busy(plan, kind, trio)
    yield arrivals(plan, kind, trio)


def measure(lab: Lab, plan: Plan) -> list[Row]:
    with contextlib.ExitStack() as stack:
        nodes = NODE, NODE + 1, NODE + 2
        tables = [peers.from_saquery(lab, n, range(1, plan.nodes + 1)) for n in nodes]
        files = [peers.write(lab, table) for table in tables]
        daemon = stack.enter_context(start(lab, OURS, nodes[0]))
        by_unix = stack.enter_context(start(lab, IBACM, nodes[1]))
        by_tcp = stack.enter_context(start(lab, IBACM, nodes[2], tcp=True))
        floor_unix, floor_tcp = stack.enter_context(floor(lab, tables[0]))
        ibacm, ours = contestant(by_unix, files[1]), contestant(daemon, files[0])
        unix = [ibacm, ours, floor_unix]
        tcp = [
            contestant(by_tcp, files[2], tcp=True),
            contestant(daemon, files[0], tcp=True),
            floor_tcp,
        ]

        for each in unix + tcp:
            each.load("trip")
            each.pin(SERVER_CPU)
        for each in (ibacm, ours):  # the shared table keeps each kind of request apart
            for source in (0, 1):
                each.load("addrinfo", shim=each is ours, source=source)
        rows = [
            *addrinfo(plan, [ibacm, ours]),
            library(plan, ibacm, replace(ours, where=str(daemon.runtime_dir))),
            *sockets(plan, "Unix", unix),
            *sockets(plan, "TCP", tcp),
        ]
    return rows
