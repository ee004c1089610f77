# SPDX-License-Identifier: MIT
"""What a query costs OpenSM, and the launches that the scripted-time model estimates from that."""

import json
import subprocess
from dataclasses import replace

from lab.rig import BUILD, Attribute, Lab, Method, PathRecord
from lab.rig.paths import built

from .contestants import NODE, Plan, cpu_seconds
from .results import Series, figure, markdown

MODEL = BUILD / "tests/scenario/launch-estimate"

DGID, SGID, REVERSIBLE, NUMBER_OF_PATHS, PKEY = (1 << bit for bit in (2, 3, 11, 12, 13))
FROM_HERE = SGID | REVERSIBLE | NUMBER_OF_PATHS | PKEY
WINDOW = 16  # an SA in a launch is never idle, so its wake-ups should not count
BULK_QUERIES = 10

# For the model: how many programs on each node ask through the kernel, and how many nodes it runs.
LAUNCHES = {"`warm`": (0, 10_000), "1 program": (1, 1000), "16 programs": (16, 1000)}

HEADING = ["nodes", "who asks on each", "no daemon, s", "its queries", "ibresolved, s"]
HEADING += ["its queries", "those after a refusal", "longest wait at the SA, s"]


def sa_costs(lab: Lab, plan: Plan) -> tuple[Series, Series]:
    """OpenSM's CPU time for a single query and for a row of a bulk reply, in microseconds."""
    paths = lab.paths(NODE)
    queries = [bytes(replace(path, num_paths=1)) for path in paths]
    per_query, per_row = Series(), Series()
    with lab.node(NODE).sa_client(oracle=True) as client:
        for _ in range(plan.slow_rounds):
            before = cpu_seconds(lab.opensm.pid)
            found = set()
            for first in range(0, len(queries), WINDOW):
                window = queries[first : first + WINDOW]
                for query in window:
                    client.send(Method.GET, Attribute.PATH_RECORD, query, FROM_HERE | DGID)
                replies = [client.receive() for _ in window]
                found |= {PathRecord.from_bytes(reply.data[:64]) for reply in replies if reply}
            between = cpu_seconds(lab.opensm.pid)
            bulk_replies = [
                client.ask(Method.GET_TABLE, Attribute.PATH_RECORD, queries[0], FROM_HERE)
                for _ in range(BULK_QUERIES)
            ]
            after = cpu_seconds(lab.opensm.pid)
            if found != set(paths) or any(
                len(rows.data) // 64 != len(paths) for rows in bulk_replies
            ):
                raise RuntimeError("the SA's answers differ from saquery's")
            per_query.add((between - before) * 1e6 / len(paths))
            per_row.add((after - between) * 1e6 / len(paths) / BULK_QUERIES)
    return per_query, per_row


def simulate(nodes: int, programs: int, sample: int, query_us: float, row_us: float) -> list[str]:
    options = ["--query-us", f"{query_us:.3f}", "--row-us", f"{row_us:.3f}"]
    options += ["--programs", str(programs), "--sample", str(sample)]
    ours = json.loads(subprocess.check_output([built(MODEL), *options, str(nodes)], timeout=600))
    seconds = figure(ours["seconds"]) + ("" if ours["finished"] else " (unfinished)")
    return [
        seconds,
        *(figure(ours[key]) for key in ("queries", "kernel_queries", "longest_wait_seconds")),
    ]


def launches(lab: Lab, plan: Plan) -> str:
    per_query, per_row = sa_costs(lab, plan)
    lines = [HEADING]
    for nodes in plan.estimates:
        paths = nodes * (nodes - 1)
        no_daemon = figure(paths * per_query.median / 1e6), figure(paths)
        for who, (programs, sample) in LAUNCHES.items():
            ours = simulate(nodes, programs, sample, per_query.median, per_row.median)
            lines.append([figure(nodes), who, *no_daemon, *ours])
    return (
        f"From OpenSM's measured CPU time, in µs: {per_query} for a query, "
        f"and {per_row} for a row of a bulk reply.\n\n{markdown(lines)}"
    )
