# SPDX-License-Identifier: MIT
"""Answers that must come from the SA. Every round has new servers, and nothing is pinned."""

import contextlib
import functools
from pathlib import Path
from typing import Callable, Iterator, Mapping

from lab.rig import Lab

from . import peers
from .contestants import NODE, Plan, Timing, start_all
from .results import IBACM, NONE, OURS, Row

SINGLE_LOOKUPS = 200  # too few for a bulk query in the full lab, and enough for a median
BATCH_WINDOW = 1024
NO_BULK_PEERS = 30  # too few for a bulk query on any fabric

Trouble = Callable[[], contextlib.AbstractContextManager[object]]


def race(
    lab: Lab,
    rounds: int,
    expected: Mapping[int, Path],
    mode: str,
    clients: int = 1,
    trouble: Trouble = contextlib.nullcontext,
) -> Iterator[tuple[str, Timing, int]]:
    """Start a server on each node of `expected`. Yields its name, timing and count of queries."""
    for _ in range(rounds):
        for name in (NONE, IBACM, OURS):
            # With no daemon, the nearest thing to a batch is to ask for as many paths at once.
            its_mode, count = (
                ("clients", BATCH_WINDOW) if (name, mode) == (NONE, "batch") else (mode, clients)
            )
            with start_all(lab, name, expected) as (first, *others), trouble():
                lab.sa.reset_counts()
                timing = first.load(its_mode, others=others, clients=count, kernel=1)
                yield name, timing, lab.sa.count()


def totals(
    time: Row,
    queries: Row,
    results: Iterator[tuple[str, Timing, int]],
    ratio: tuple[str, str] = (IBACM, OURS),
) -> list[Row]:
    for name, timing, count in results:
        time[name].add(timing.seconds * 1000)
        queries[name].add(count)
    return [time.compare(*ratio), queries.compare(*ratio)]


def one_node(lab: Lab, plan: Plan) -> list[Row]:
    everyone = peers.from_saquery(lab, NODE, range(1, plan.nodes + 1))
    single = Row("one destination, µs", at_least=1)
    few = {NODE: peers.write(lab, everyone[:SINGLE_LOOKUPS])}
    for name, timing, _ in race(lab, plan.rounds, few, "clients"):
        timing.add_latency(single[name])
    rows = [single.compare(IBACM, OURS)]

    expected = {NODE: peers.write(lab, everyone)}
    for mode, clients, words in (
        ("batch", 1, "`ibresolve_batch`"),
        ("clients", plan.some_idle, f"{plan.some_idle} stock clients"),
        ("clients", plan.job, f"{plan.job} stock clients"),
    ):
        rows += totals(
            Row(f"{len(everyone):,} destinations by {words}, ms", at_least=10),
            Row("SA queries for those", at_least=100),
            race(lab, plan.slow_rounds, expected, mode, clients),
        )
    return rows


def launch(lab: Lab, plan: Plan, job: range, modes: Mapping[str, str]) -> Iterator[Row]:
    expected = {node: peers.write(lab, peers.from_saquery(lab, node, job)) for node in job}
    for mode, words in modes.items():
        yield from totals(
            Row(f"{len(job)} nodes of {len(lab.nodes):,}, {words} on each, ms"),
            Row("SA queries for those"),
            race(lab, plan.launch_rounds, expected, mode),
        )


def launches(lab: Lab, plan: Plan) -> list[Row]:
    """A job on a small part of a fabric, and one that fills its fabric."""
    stock = {"clients": "a stock client"}
    rows = list(launch(lab, plan, range(NODE, NODE + plan.job), stock))
    with Lab(plan.small_fabric) as small:
        job = range(1, plan.small_fabric + 1)
        return rows + list(launch(small, plan, job, stock | {"batch": "`ibresolve_batch`"}))


def slow_sa(lab: Lab, plan: Plan) -> list[Row]:
    """An SA with a constant delay, and one with a queue that a launch overloads."""

    def rows(time: Row, nodes: int, paths: int, clients: int, trouble: Trouble) -> list[Row]:
        wanted = range(plan.nodes - paths + 1, plan.nodes + 1)
        expected = {
            node: peers.write(lab, peers.from_saquery(lab, node, wanted))
            for node in range(NODE, NODE + nodes)
        }
        results = race(lab, plan.launch_rounds, expected, "clients", clients, trouble)
        return totals(time, Row("SA queries for those"), results, (OURS, NONE))

    delay = functools.partial(lab.sa.delay, plan.sa_delay)
    queue = functools.partial(lab.sa.queue, plan.sa_service_time)
    late = f"each reply {plan.sa_delay * 1000:g} ms late, ms"
    served = f"an SA that answers {1 / plan.sa_service_time:,.0f} a second, ms"
    job, few = plan.job, NO_BULK_PEERS
    return [
        *rows(Row(f"12 lookups in turn, {late}", at_most=1.1), 1, 12, 1, delay),
        *rows(Row(f"{job} lookups at once, {late}", at_most=3), 1, job, job, delay),
        *rows(Row(f"{few} at once on each of {job} nodes, {served}"), job, few, few, queue),
    ]
