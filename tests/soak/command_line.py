# SPDX-License-Identifier: MIT
"""tests/soak/run."""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Iterator, Mapping, NamedTuple

from lab.rig import Lab, Unavailable
from lab.rig.paths import REPOSITORY
from lab.rig.waiting import PATIENCE

from . import journal
from .client import KINDS
from .faults import HOME, LEAF_SIZE, NODES, PEERS, Faults
from .history import BAD, GOOD, Promise
from .journal import Outcome

DESCRIPTION = """\
Run mixed clients against ibresolved on a simulated fabric while the SM fails over, links flap, LIDs
change, MADs are lost, and the daemon reloads and restarts. Exit with 1 if an answer was older than
promised, a request went unanswered, or memory or descriptors grew. The programs come from
$IBRESOLVED_BUILD, or else build/.
"""

PROMISE = Promise(max_age=1, serve_stale=2, patience=10)
CONFIG = {
    "paths": {
        "max_age": f"{PROMISE.max_age}s",
        "serve_stale": f"{PROMISE.serve_stale}s",
        "failure_age": "200ms",
    },
    "sa": {"timeout": "500ms"},
}

RESTARTING_SHARE = 0.3  # of the time; after it, one process must live long enough to show a leak
ALLOWED_KIB, ALLOWED_DESCRIPTORS = 512, 2
EXAMPLES = 3  # of each client's bad answers


class Usage(NamedTuple):
    kib: int
    descriptors: int


def usage(pid: int) -> Usage:
    """Anonymous memory, since the kernel may drop and fetch a program's own pages at any time."""
    kib = Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0]
    return Usage(int(kib), len(os.listdir(f"/proc/{pid}/fd")))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=DESCRIPTION)
    parser.add_argument(
        "--minutes",
        type=float,
        default=10,
        metavar="N",
        help="default: 10, at most 1440; it runs whole rounds of faults, and at least three",
    )
    parser.add_argument("--seed", type=int, help="for the order and the targets of the faults")
    parser.add_argument(
        "--judge-age",
        type=float,
        default=PROMISE.max_age,
        metavar="SECONDS",
        help=f"less than the daemon's {PROMISE.max_age} shows that the test can fail",
    )
    arguments = parser.parse_args()
    if not 0 <= arguments.minutes <= 1440:
        parser.error("--minutes must be from 0 to 1440")
    if arguments.seed is None:
        arguments.seed = random.randrange(1_000_000)
    return arguments


def judge(kind: str, file: Path, faults: Faults, promise: Promise) -> Iterator[str]:
    """Prints the client's figures, and yields what was wrong."""
    verdicts: Counter[str] = Counter()
    from_table, slowest = 0, 0.0
    for entry in journal.read(file):
        verdict = faults.history.judge(entry, promise)
        verdicts[verdict] += 1
        from_table += entry.outcome == Outcome.TABLE_PATH
        slowest = max(slowest, entry.answered - entry.asked)
        if verdict in BAD and verdicts[verdict] <= EXAMPLES:
            began, fault = max(item for item in faults.log if item[0] <= entry.answered)
            when = f"{entry.answered - began:.2f} s after the start of {fault}"
            yield f"{kind}: {verdict}, for node{entry.node}, {when}"
    counts = ", ".join(f"{verdicts[word]:,} {word}" for word in GOOD + BAD)
    print(f"{kind}: {sum(verdicts.values()):,} lookups, the slowest {slowest:.2f} s: {counts}")
    if verdicts["current"] <= sum(verdicts.values()) / 4:
        yield f"{kind}: too few current answers"
    if kind == "library" and not from_table:
        yield f"{kind}: no answer came from the shared table"


def compare(before: Mapping[str, Usage], after: Mapping[str, Usage]) -> Iterator[str]:
    for name, old in before.items():
        new = after[name]
        print(
            f"{name}: from {old.kib:,} to {new.kib:,} KiB, "
            f"and from {old.descriptors} to {new.descriptors} descriptors"
        )
        if new.kib > old.kib + ALLOWED_KIB:
            yield f"{name}: its memory grew"
        if new.descriptors > old.descriptors + ALLOWED_DESCRIPTORS:
            yield f"{name}: its descriptors grew"


def soak(lab: Lab, arguments: argparse.Namespace) -> list[str]:
    daemon = lab.daemon(HOME, CONFIG)
    faults = Faults(lab, daemon, PROMISE, arguments.seed)
    started = time.monotonic()
    faults.log.append((started, "the soak"))
    env = {
        "PYTHONPATH": str(REPOSITORY / "tests"),
        "IBRESOLVE_TIMEOUT_MS": str(round(PROMISE.patience * 2000)),
    }
    clients = {
        kind: daemon.popen(
            [sys.executable, "-Bm", "soak.client", kind, lab.folder / f"{kind}.journal", *PEERS],
            env=env,
            shim=kind == "shim",
        )
        for kind in KINDS
    }

    def rounds(share: float, *, restarts: bool) -> dict[str, Usage]:
        """At least one, and until this share of the time has gone."""
        while True:
            faults.run_all(restarts=restarts)
            for kind, client in clients.items():
                if client.poll() is not None:
                    raise RuntimeError(f"the {kind} client ended with status {client.returncode}")
            if time.monotonic() - started >= share * arguments.minutes * 60:
                return {name: usage(p.pid) for name, p in {"daemon": daemon, **clients}.items()}

    rounds(RESTARTING_SHARE, restarts=True)
    before, steady_since = rounds(0, restarts=False), time.monotonic()
    after = rounds(1, restarts=False)
    ended = time.monotonic()

    for client in clients.values():
        client.terminate()
    problems = [f"{kind}: it failed" for kind, client in clients.items() if client.wait(PATIENCE)]
    if status := daemon.stop():
        problems.append(f"the daemon stopped with status {status}")

    counts = ", ".join(f"{count:,} {name}" for name, count in sorted(faults.counts.items()))
    print(f"In {ended - started:.0f} s: {counts}\n")
    promise = replace(PROMISE, max_age=arguments.judge_age)
    for kind in clients:
        problems += judge(kind, lab.folder / f"{kind}.journal", faults, promise)
    print(f"\nAnonymous memory and descriptors over the last {ended - steady_since:.0f} s:")
    return problems + list(compare(before, after))


def main() -> int:
    arguments = parse_arguments()
    print(f"Soaking for {arguments.minutes:g} minutes, with seed {arguments.seed}", flush=True)
    try:
        with Lab(NODES, leaf_size=LEAF_SIZE) as lab:
            try:
                problems = soak(lab, arguments)
            except (OSError, RuntimeError, subprocess.SubprocessError) as error:
                problems = [str(error)]
                for name, text in lab.logs(20).items():
                    print(f"\nThe end of {name}:\n{text}")
    except (OSError, RuntimeError, Unavailable) as error:
        problems = [str(error)]
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print("", *(f"FAILED {problem}" for problem in problems), sep="\n")
    print("The soak failed." if problems else "The soak passed.")
    return 1 if problems else 0
