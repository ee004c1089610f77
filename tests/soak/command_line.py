# SPDX-License-Identifier: MIT
"""tests/soak/run."""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Iterator, Mapping, NamedTuple, Sequence

from lab.rig import Lab, MapSite, Unavailable
from lab.rig.paths import REPOSITORY
from lab.rig.waiting import PATIENCE

from . import journal
from .faults import LEAF_SIZE, NODES, PEERS, STANDBY, Faults
from .history import BAD, GOOD, Promise
from .homes import LEASE, MAX_AGE, Home, start_homes
from .journal import Outcome

DESCRIPTION = """\
Run mixed clients against ibresolved on a simulated fabric while the SM fails over, links flap, LIDs
change, MADs are lost, the daemons reload and restart, and the fabric map stops reaching the nodes
that use it. Exit with 1 if an answer was older than promised, a request went unanswered, the map
gave no answers, or memory or descriptors grew. The programs come from $IBRESOLVED_BUILD, or else
build/.
"""

RESTARTING_SHARE = 0.3  # of the time; after it, one process must live long enough to show a leak
ALLOWED_KIB, ALLOWED_DESCRIPTORS = 512, 2
EXAMPLES = 3  # of each client's bad answers


class Usage(NamedTuple):
    kib: int
    descriptors: int


class Client:
    def __init__(self, home: Home, kind: str) -> None:
        self.home, self.kind, self.name = home, kind, f"{home.name}, {kind}"
        self.journal = home.daemon.folder / f"{kind}.journal"
        self.process = home.daemon.popen(
            [sys.executable, "-Bm", "soak.client", kind, self.journal, *PEERS],
            env={
                "PYTHONPATH": str(REPOSITORY / "tests"),
                "IBRESOLVE_TIMEOUT_MS": str(round(home.promise.patience * 2000)),
            },
            shim=kind == "shim",
        )


def usage(pid: int) -> Usage:
    """Anonymous memory, since the kernel may drop and fetch a program's own pages at any time."""
    kib = Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0]
    return Usage(int(kib), len(os.listdir(f"/proc/{pid}/fd")))


def peak(samples: Sequence[Usage]) -> Usage:
    return Usage(max(each.kib for each in samples), max(each.descriptors for each in samples))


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
        default=MAX_AGE,
        metavar="SECONDS",
        help=f"less than the daemon's {MAX_AGE} shows that the test can fail",
    )
    parser.add_argument(
        "--judge-lease",
        type=float,
        default=LEASE,
        metavar="SECONDS",
        help=f"the same for the nodes with the map, whose lease lasts {LEASE}",
    )
    arguments = parser.parse_args()
    if not 0 <= arguments.minutes <= 1440:
        parser.error("--minutes must be from 0 to 1440")
    if arguments.seed is None:
        arguments.seed = random.randrange(1_000_000)
    return arguments


def judge(client: Client, faults: Faults, promise: Promise) -> Iterator[str]:
    """Prints the client's figures, and yields what was wrong."""
    home, name = client.home, client.name
    verdicts: Counter[str] = Counter()
    from_table, slowest = 0, 0.0
    for entry in journal.read(client.journal):
        verdict = home.history.judge(entry, promise)
        verdicts[verdict] += 1
        from_table += entry.outcome == Outcome.TABLE_PATH
        slowest = max(slowest, entry.answered - entry.asked)
        if verdict in BAD and verdicts[verdict] <= EXAMPLES:
            began, fault = max(item for item in faults.log if item[0] <= entry.answered)
            when = f"{entry.answered - began:.2f} s after the start of {fault}"
            yield f"{name}: {verdict}, for node{entry.node}, {when}"
    counts = ", ".join(f"{verdicts[word]:,} {word}" for word in GOOD + BAD)
    print(f"{name}: {sum(verdicts.values()):,} lookups, the slowest {slowest:.2f} s: {counts}")
    if home.reaches_sa and verdicts["current"] <= sum(verdicts.values()) / 4:
        yield f"{name}: too few current answers"
    if not home.reaches_sa and not verdicts["current"]:
        yield f"{name}: no answer came from the map"
    if client.kind == "library" and not from_table:
        yield f"{name}: no answer came from the shared table"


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


def processes(
    site: MapSite, homes: Sequence[Home], clients: Sequence[Client]
) -> Iterator[tuple[str, int]]:
    yield "the publisher", site.publisher.pid
    for home in homes:
        yield f"{home.name}, the daemon", home.daemon.pid
        if home.uses_map:
            yield f"{home.name}, the fetcher", site.fetchers[home.daemon].pid
    yield from ((client.name, client.process.pid) for client in clients)


def soak(lab: Lab, arguments: argparse.Namespace) -> list[str]:
    site = MapSite(lab, ["--lease", f"{LEASE}s"])
    # Each failover starts this standby again, because its publisher follows its options file.
    standby = lab.start_standby(STANDBY)
    site.add_publisher(standby)
    standby.kill()
    homes = start_homes(lab, site)
    faults = Faults(site, standby, homes, arguments.seed)
    started = time.monotonic()
    faults.log.append((started, "the soak"))
    clients = [Client(home, kind) for home in homes for kind in home.kinds]

    def rounds(share: float, *, restarts: bool) -> dict[str, Usage]:
        """At least one, and until this share of the time has gone. Gives the last round's peak.

        One sample would depend on its moment: a daemon frees 400 KiB when it drops every answer.
        """
        samples: defaultdict[str, list[Usage]] = defaultdict(list)

        def sample() -> None:
            for client in clients:
                if (status := client.process.poll()) is not None:
                    raise RuntimeError(f"{client.name}: it ended with status {status}")
            for name, pid in processes(site, homes, clients):
                samples[name].append(usage(pid))

        while True:
            samples.clear()
            faults.run_all(restarts=restarts, after_each=sample)
            if time.monotonic() - started >= share * arguments.minutes * 60:
                return {name: peak(each) for name, each in samples.items()}

    rounds(RESTARTING_SHARE, restarts=True)
    before, steady_since = rounds(0, restarts=False), time.monotonic()
    after = rounds(1, restarts=False)
    ended = time.monotonic()

    for client in clients:
        client.process.terminate()
    problems = [f"{client.name}: it failed" for client in clients if client.process.wait(PATIENCE)]
    for home in homes:
        if status := home.daemon.stop():
            problems.append(f"{home.name}: the daemon stopped with status {status}")

    counts = ", ".join(f"{count:,} {name}" for name, count in sorted(faults.counts.items()))
    print(f"In {ended - started:.0f} s: {counts}\n")
    for client in clients:
        age = arguments.judge_lease if client.home.uses_map else arguments.judge_age
        problems += judge(client, faults, replace(client.home.promise, max_age=age))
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
