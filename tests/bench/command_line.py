# SPDX-License-Identifier: MIT
"""tests/bench/run."""

import argparse
import json
import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path
from typing import Callable

from lab.rig import BUILD, Lab, Unavailable
from lab.rig.paths import REPOSITORY, built

from . import cached, chart, cold, estimate, footprint, invalidation
from . import map_changes, map_largest, map_lookups
from .contestants import CPUS, Plan
from .results import Row, table

DOCUMENT = REPOSITORY / "docs/performance.md"
CHART = DOCUMENT.with_suffix(".svg")
END = "<!-- end of results -->"
LARGEST = "largest"  # this part runs only when it is named, and has its own place in the document

DESCRIPTION = """\
Measure no daemon, Debian's ibacm, ibresolved and an echo server on a simulated fabric.
Every answer is checked.
A wrong or missing answer fails the run; a missed target does not. The programs come from
$IBRESOLVED_BUILD, or else build/.
"""

QUICK = Plan(
    nodes=64,
    rounds=2,
    slow_rounds=1,
    launch_rounds=1,
    milliseconds=10,
    some_idle=32,
    many_idle=128,
    job=4,
    small_fabric=8,
    full_subnet=1024,
    idle_seconds=0.5,
    sa_delay=0.01,
    estimates=(100,),
    map_defaults=False,
    changing_fabric=12,
    map_rounds=1,
    largest_fabric=256,
    sampled_rows=4,
)

PARTS: dict[str, tuple[str, Callable[[Lab, Plan], list[Row] | str]]] = {
    "cached": ("Cached answers", cached.measure),
    "cold": ("Cold answers", cold.one_node),
    "launch": ("Job launch, all to all", cold.launches),
    "slow": ("A slow SA", cold.slow_sa),
    "estimate": ("Larger launches: an estimate", estimate.launches),
    "subnet": ("A full subnet", footprint.full_subnet),
    "changes": ("Changes, with a full subnet", invalidation.measure),
    "footprint": ("Many clients, and none", footprint.measure),
    "map": ("Cold answers from the fabric map", map_lookups.measure),
    "map-changes": ("Changes, with the fabric map", map_changes.measure),
    LARGEST: ("The fabric map of the largest fabric", map_largest.measure),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=DESCRIPTION)
    parser.add_argument("--quick", action="store_true", help="a small lab, and no verdicts")
    parser.add_argument(
        "--only",
        action="append",
        choices=PARTS,
        help=f"may be repeated; {LARGEST} runs only if named",
    )
    parser.add_argument(
        "--write-docs", action="store_true", help=f"update docs/{DOCUMENT.name} and its chart"
    )
    arguments = parser.parse_args()
    if arguments.write_docs and (arguments.quick or arguments.only not in (None, [LARGEST])):
        parser.error(f"--write-docs takes a full run, or --only {LARGEST}")
    return arguments


def allow_descriptors(count: int) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < count:
        raise Unavailable(f"it needs {count} open files, and `ulimit -Hn` is {hard}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    options = json.loads(built(BUILD / "meson-info/intro-buildoptions.json").read_text())
    build_type = next(option["value"] for option in options if option["name"] == "buildtype")
    return (
        f"{len(CPUS)} cores of {model[1] if model else os.uname().machine}, "
        f"Linux {os.uname().release.partition('-')[0]}, a {build_type} build; "
        f"the load average was {os.getloadavg()[0]:.1f} before the run."
    )


def write_docs(report: str, options: str) -> None:
    begin = f"<!-- results: written by ./dev bench {options} -->"
    before, _, rest = DOCUMENT.read_text().partition(begin)
    _, end, after = rest.partition(END)
    if not end:
        raise RuntimeError(f"{DOCUMENT} has lost its markers, {begin} and {END}")
    DOCUMENT.write_text(f"{before}{begin}\n\n{report}\n\n{end}{after}")


def run(arguments: argparse.Namespace) -> None:
    plan = QUICK if arguments.quick else Plan()
    allow_descriptors(max(plan.many_idle, plan.arrivals) + 512)
    sections = [describe_machine()]
    print(sections[0], "Cells are: median ±spread [p99].", sep="\n", flush=True)
    charted: list[Row] = []
    names = arguments.only or [name for name in PARTS if name != LARGEST]
    with Lab(plan.nodes) as lab:
        for heading, measure in (PARTS[name] for name in names):
            result = measure(lab, plan)
            if not isinstance(result, str):
                charted += [row for row in result if row.chart_label]
                result = table(result, verdicts=not arguments.quick)
            sections.append(f"### {heading}\n\n{result}")
            print(f"\n{sections[-1]}", flush=True)
    drawing = chart.draw(charted) if charted else ""  # always, so that --quick covers it
    if arguments.write_docs and arguments.only:
        write_docs("\n\n".join(sections), f"--only {LARGEST} --write-docs")
    elif arguments.write_docs:
        write_docs("\n\n".join(sections), "--write-docs")
        CHART.write_text(drawing)


def main() -> int:
    arguments = parse_arguments()
    try:
        run(arguments)
    except (OSError, RuntimeError, subprocess.SubprocessError, Unavailable) as error:
        print(f"{sys.argv[0]}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0
