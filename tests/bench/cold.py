# SPDX-License-Identifier: MIT
"""Answers that must come from the SA. Every round has new servers, and nothing is pinned."""

import contextlib
from pathlib import Path
from typing import Iterator, Mapping

from lab.rig import Lab

from . import peers
from .contestants import NODE, Plan, Timing, contestant, start
from .results import IBACM, OURS, Row

SINGLE_LOOKUPS = 200  # too few for a table query in the full lab, and enough for a median


def race(
    lab: Lab, rounds: int, expected: Mapping[int, Path], mode: str, clients: int = 1
) -> Iterator[tuple[str, Timing, int]]:
    """Start a server on each node of `expected`. Yields its name, timing and count of queries."""
    for _ in range(rounds):
        for name in (IBACM, OURS):
            with contextlib.ExitStack() as stack:
                first, *others = [
                    contestant(stack.enter_context(start(lab, name, node)), file)
                    for node, file in expected.items()
                ]
                lab.sa.reset_counts()
                timing = first.load(mode, cpu=None, shim=False, others=others, clients=clients)
                yield name, timing, lab.sa.count()


def totals(time: Row, queries: Row, results: Iterator[tuple[str, Timing, int]]) -> list[Row]:
    for name, timing, count in results:
        time[name].add(timing.seconds * 1000)
        queries[name].add(count)
    return [time.compare(IBACM, OURS), queries.compare(IBACM, OURS)]


def one_node(lab: Lab, plan: Plan) -> list[Row]:
    everyone = peers.from_saquery(lab, NODE, range(1, plan.nodes + 1))
    single = Row("one destination, µs", at_least=1)
    few = {NODE: peers.write(lab, everyone[:SINGLE_LOOKUPS])}
    for name, timing, _ in race(lab, plan.rounds, few, "trip"):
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
