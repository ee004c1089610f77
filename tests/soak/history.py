# SPDX-License-Identifier: MIT
"""What was true when, and so which answers keep the daemon's promise."""

import contextlib
import math
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Iterator, Mapping

from lab.rig import PathRecord

from .journal import Entry, Outcome, digest


@dataclass(frozen=True)
class Promise:
    """In seconds."""

    max_age: float  # or the length of a lease
    serve_stale: float
    patience: float  # a slower answer counts as lost


@dataclass
class Span:
    start: float
    end: float = math.inf

    def meets(self, entry: Entry, longer: float = 0) -> bool:
        return self.start <= entry.answered and entry.asked <= self.end + longer


class Spans(list[Span]):
    @contextlib.contextmanager
    def record(self) -> Iterator[None]:
        self.append(span := Span(time.monotonic()))
        yield
        span.end = time.monotonic()

    def meets(self, entry: Entry, longer: float = 0) -> bool:
        return any(span.meets(entry, longer) for span in reversed(self))


class History:
    def __init__(self) -> None:
        self.truth: Mapping[int, PathRecord] = {}
        self.sa_silent = Spans()
        self.daemon_down = Spans()
        self._paths: dict[tuple[int, int], Spans] = defaultdict(Spans)

    def note(self, truth: Mapping[int, PathRecord], began: float, ended: float) -> None:
        """The SA changed its mind at some time between the two, so both answers count there."""
        for node in self.truth.keys() | truth.keys():
            old, new = self.truth.get(node), truth.get(node)
            if old and old != new:
                self._paths[node, digest(bytes(old))][-1].end = ended
            if new and old != new:
                self._paths[node, digest(bytes(new))].append(Span(began))
        self.truth = truth

    def judge(self, entry: Entry, promise: Promise) -> str:
        """A word of GOOD or of BAD."""
        if entry.outcome == Outcome.LOST or entry.answered - entry.asked > promise.patience:
            return "lost"
        if entry.outcome == Outcome.DISCONNECTED:
            return "no daemon" if self.daemon_down.meets(entry) else "cut off"
        if entry.outcome == Outcome.REFUSED:
            return "refused"
        held = self._paths[entry.node, entry.digest]
        if held.meets(entry):
            return "current"
        if held.meets(entry, promise.max_age):
            return "young enough"
        if (
            entry.outcome != Outcome.TABLE_PATH
            and held.meets(entry, promise.max_age + promise.serve_stale)
            and self.sa_silent.meets(entry)
        ):
            return "stale, SA silent"
        return "too old" if held.meets(entry, math.inf) else "never true"


GOOD = "current", "young enough", "stale, SA silent", "refused", "no daemon"
BAD = "too old", "never true", "lost", "cut off"
