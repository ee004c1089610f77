# SPDX-License-Identifier: MIT
"""What goes wrong during the soak. Each fault leaves the fabric whole again."""

import contextlib
import itertools
import random
import time
from collections import Counter
from typing import Callable, Iterator

from lab.rig import Daemon, Lab, PathRecord, wait_until
from lab.rig.acm import QUERY_SA

from .history import History, Promise

NODES, LEAF_SIZE = 64, 16
HOME, STANDBY = 2, 3  # on the master's leaf, which stays
WITNESS = 4  # no fault aims at it, so asking for it mends nothing in the cache
PEERS = [number for number in range(1, NODES + 1) if number != HOME]


class Faults:
    def __init__(self, lab: Lab, daemon: Daemon, promise: Promise, seed: int) -> None:
        self.history = History()
        self.counts: Counter[str] = Counter()
        self.log: list[tuple[float, str]] = []
        self._lab, self._daemon, self._promise = lab, daemon, promise
        self._random = random.Random(seed)
        self._free_lids = itertools.count(10 * NODES)
        self._numbers = {lab.node(number).gid: number for number in PEERS}
        self.history.note(self._ask_sa(), 0, 0)

    def run_all(self, *, restarts: bool) -> None:
        """Each once, in a random order, and about a third of them while MADs are being lost."""
        faults: list[Callable[[], None]] = [
            self.fail_over,
            self.new_lids_everywhere,
            self.flap_peer,
            self.flap_leaf,
            self.flap_own_link,
            self.change_lid,
            self.change_lid,
            self.silence_sa,
            self.reload,
            *[self.restart, self.crash] * restarts,
        ]
        self._random.shuffle(faults)
        for fault in faults:
            with contextlib.ExitStack() as stack:
                if is_lossy := self._random.random() < 1 / 3:
                    stack.enter_context(self._lossy())
                self.log.append((time.monotonic(), fault.__name__ + ", losing MADs" * is_lossy))
                fault()
                self.counts[fault.__name__] += 1
                self._dwell()
        self._await_agreement()

    def fail_over(self) -> None:
        """And back, since the next standby could win against a master of its own priority."""
        first = self._lab.opensm
        self._lab.start_standby(STANDBY)
        with self._silence(), self._change():
            self._lab.fail_over()
        self._dwell()
        with self._silence(), self._change():
            self._lab.opensm.kill()
            self._lab.opensm = first
            self._lab.restart_opensm()

    def new_lids_everywhere(self) -> None:
        with self._silence(), self._change():
            self._lab.restart_opensm(new_lids=True)

    def flap_peer(self) -> None:
        self._flap(self._victim())

    def flap_leaf(self) -> None:
        self._flap(self._lab.node(self._victim()).leaf)

    def flap_own_link(self) -> None:
        began = time.monotonic()
        self._lab.unlink(HOME)
        self.history.note({}, began, time.monotonic())
        self._dwell()
        with self._silence(), self._change():
            self._lab.relink(HOME)

    def change_lid(self) -> None:
        """Nothing but the maximum age can catch this, so give it the time to."""
        with self._silence():  # OpenSM answers nothing while it takes the LID
            self._move_one_peer()
        time.sleep(self._promise.max_age * 1.5)

    def silence_sa(self) -> None:
        """For longer than a stale answer may last, and with one that is wrong to serve."""
        self._await_agreement()
        with self._silence(), self._lab.sa.drop(node=HOME):
            self._move_one_peer()
            time.sleep(self._promise.max_age + self._promise.serve_stale + 1)

    def reload(self) -> None:
        self._daemon.reload({"sa": {"notices": self._random.random() < 0.7}})

    def restart(self) -> None:
        """With an outdated path in the snapshot, which must not get a new life."""
        with self._silence():
            self._move_one_peer()
        with self.history.daemon_down.record():
            if status := self._daemon.stop():
                raise RuntimeError(f"the daemon stopped with status {status}")
            self._daemon.restart()

    def crash(self) -> None:
        """With an outdated path in the shared table."""
        with self._silence():
            self._move_one_peer()
        with self.history.daemon_down.record():
            self._daemon.kill()
            self._dwell()
            self._daemon.restart()

    @contextlib.contextmanager
    def _lossy(self) -> Iterator[None]:
        """To the daemon, a query and a probe lost in a row are a silent SA."""
        with (
            self._silence(),
            self._lab.sa.drop("query", node=HOME, probability=0.1) as queries,
            self._lab.sa.drop("reply", node=HOME, probability=0.1) as replies,
            self._lab.sa.drop("report", node=HOME, probability=0.5) as reports,
        ):
            yield
        self.counts["dropped MAD"] += queries.hits + replies.hits + reports.hits

    @contextlib.contextmanager
    def _silence(self) -> Iterator[None]:
        """Stale answers are excused from now until the daemon has heard from the SA again."""
        with self.history.sa_silent.record():
            yield
            gid = self._lab.node(WITNESS).gid
            with self._daemon.connect() as client:
                wait_until(lambda: client.path(dgid=gid, flags=QUERY_SA), "the SA to be heard")

    def _flap(self, what: int | str) -> None:
        with self._change():
            self._lab.unlink(what)
        self._dwell()
        with self._change():
            self._lab.relink(what)

    def _move_one_peer(self) -> None:
        with self._change():
            self._lab.change_lid(self._victim(), next(self._free_lids))

    @contextlib.contextmanager
    def _change(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        ended = time.monotonic()
        self.history.note(self._ask_sa(), began, ended)

    def _ask_sa(self) -> dict[int, PathRecord]:
        paths = self._lab.paths(HOME)
        return {self._numbers[path.dgid]: path for path in paths if path.dgid in self._numbers}

    def _await_agreement(self) -> None:
        """Refusals are never wrong, so without this a daemon could pass by refusing for ever."""
        truth = self.history.truth
        if len(truth) != len(PEERS):
            raise RuntimeError(f"the SA has {len(truth)} paths for {len(PEERS)} peers")
        with self._daemon.connect() as client:
            wait_until(
                lambda: all(client.path(f"node{n}") == path for n, path in truth.items()),
                "the daemon to agree with the SA again",
            )

    def _victim(self) -> int:
        return self._random.randint(LEAF_SIZE + 1, NODES)

    def _dwell(self) -> None:
        time.sleep(self._random.uniform(0, self._promise.max_age))
