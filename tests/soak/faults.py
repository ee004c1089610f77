# SPDX-License-Identifier: MIT
"""What goes wrong during the soak. Each fault leaves the fabric whole again."""

import contextlib
import itertools
import random
import time
from collections import Counter
from typing import Callable, Iterator, Sequence

from lab.rig import MapSite, PathRecord, wait_until
from lab.rig.acm import QUERY_SA
from lab.rig.cli import cli
from lab.rig.opensm import OpenSm
from lab.rig.sa import Leg

from .homes import HOME_NODES, LEASE, MAX_AGE, SERVE_STALE, Home
from .map_faults import MapOutages

NODES, LEAF_SIZE = 64, 16
STANDBY = 3  # on the master's leaf, which stays
WITNESS = 4  # no fault aims at it, so asking for it mends nothing in the cache
PEERS = [number for number in range(1, NODES + 1) if number not in HOME_NODES]
LOSSES: dict[Leg, float] = {"query": 0.1, "reply": 0.1, "report": 0.5}

Outage = Callable[[], contextlib.AbstractContextManager[None]]


class Faults:
    def __init__(self, site: MapSite, standby: OpenSm, homes: Sequence[Home], seed: int) -> None:
        self.counts: Counter[str] = Counter()
        self.log: list[tuple[float, str]] = []
        self._lab, self._site, self._homes = site.lab, site, homes
        self._askers = [home for home in homes if home.reaches_sa]
        self._standby = standby
        self._random = random.Random(seed)
        self._free_lids = itertools.count(10 * NODES)
        self._numbers = {self._lab.node(number).gid: number for number in PEERS}
        for home in homes:
            home.history.note(self._ask_sa(home), 0, 0)

    def run_all(self, *, restarts: bool, after_each: Callable[[], None]) -> None:
        """Each once, in a random order, and about a third of them while MADs are being lost."""
        outages = MapOutages(self._site, self._random)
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
            *map(self._outlasting_lease, [outages.stop_web_server, outages.stall_web_server]),
            self._outlasting_lease(outages.damage_files),
            *map(
                self._outlasting_lease, [outages.kill_publisher, outages.kill_fetchers] * restarts
            ),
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
            after_each()
        self._await_agreement()
        self._await_map()

    def fail_over(self) -> None:
        """And back, since the next standby could win against a master of its own priority."""
        first = self._lab.opensm
        self._standby.start()
        self._standby.wait_for_log("Entering STANDBY state")
        self._lab.standby = self._standby
        first.sweep()
        with self._silence(), self._change():
            self._lab.fail_over()
        self._await_map()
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
        for home in self._homes:
            began = time.monotonic()
            self._lab.unlink(home.number)
            home.history.note({}, began, time.monotonic())
            self._dwell()
            with self._silence(), self._change():
                self._lab.relink(home.number)
        # A map that was made meanwhile lacks the node, and the next may take an hour. A publisher
        # that starts makes one at once.
        publisher = self._site.publisher
        changed = publisher.next_lease().changed_ports
        guids = (self._lab.node(home.number).guid for home in self._homes)
        if any(guid in changed and not changed[guid].has_changed_back for guid in guids):
            publisher.kill()
            publisher.start()
            self.counts["new map for a node"] += 1

    def change_lid(self) -> None:
        """Without the map, nothing but the maximum age can catch this, so give it the time to."""
        with self._silence():  # OpenSM answers nothing while it takes the LID
            self._move_one_peer()
        time.sleep(MAX_AGE * 1.5)

    def silence_sa(self) -> None:
        """For longer than a stale answer may last, and with one that is wrong to serve."""
        self._await_agreement()
        with self._silence(), contextlib.ExitStack() as stack:
            for home in self._askers:
                stack.enter_context(self._lab.sa.drop(node=home.number))
            self._move_one_peer()
            time.sleep(max(MAX_AGE, LEASE) + SERVE_STALE + 1)

    def reload(self) -> None:
        for home in self._homes:
            home.daemon.reload({"sa": {"notices": self._random.random() < 0.7}})

    def restart(self) -> None:
        """With an outdated path in the snapshot, which must not get a new life."""
        for home in self._homes:
            with self._silence():
                self._move_one_peer()
            with home.history.daemon_down.record():
                if status := home.daemon.stop():
                    raise RuntimeError(f"{home.name}: the daemon stopped with status {status}")
                home.daemon.restart()

    def crash(self) -> None:
        """With an outdated path in the shared table."""
        for home in self._homes:
            with self._silence():
                self._move_one_peer()
            with home.history.daemon_down.record():
                home.daemon.kill()
                self._dwell()
                home.daemon.restart()

    def _outlasting_lease(self, outage: Outage) -> Callable[[], None]:
        """The nodes are left with a map that is wrong for one peer, until well past its lease."""

        def fault() -> None:
            self._await_map()
            victim = self._random.choice(self._peers_in_map(after=LEAF_SIZE))
            with outage():
                with self._silence(), self._change():
                    self._lab.change_lid(victim, next(self._free_lids))
                time.sleep(LEASE * 1.5)

        fault.__name__ = outage.__name__
        return fault

    @contextlib.contextmanager
    def _lossy(self) -> Iterator[None]:
        """To the daemon, a query and a probe lost in a row are a silent SA."""
        with self._silence(), contextlib.ExitStack() as stack:
            losses = [
                stack.enter_context(self._lab.sa.drop(leg, node=home.number, probability=share))
                for home in self._askers
                for leg, share in LOSSES.items()
            ]
            yield
        self.counts["dropped MAD"] += sum(loss.hits for loss in losses)

    @contextlib.contextmanager
    def _silence(self) -> Iterator[None]:
        """Stale answers are excused from now until the daemons have heard from the SA again."""
        with contextlib.ExitStack() as stack:
            for home in self._askers:
                stack.enter_context(home.history.sa_silent.record())
            yield
            gid = self._lab.node(WITNESS).gid
            for home in self._askers:
                with home.daemon.connect() as client:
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
        for home in self._homes:
            home.history.note(self._ask_sa(home), began, ended)

    def _ask_sa(self, home: Home) -> dict[int, PathRecord]:
        paths = self._lab.paths(home.number)
        return {self._numbers[path.dgid]: path for path in paths if path.dgid in self._numbers}

    def _await_agreement(self) -> None:
        """Refusals are never wrong, so without this a daemon could pass by refusing for ever."""
        for home in self._homes:
            if len(truth := home.history.truth) != len(PEERS):
                raise RuntimeError(f"the SA has {len(truth)} paths for {len(PEERS)} peers")
            with home.daemon.connect() as client:
                wait_until(
                    lambda: all(
                        client.path(f"node{n}") == truth[n]
                        for n in (PEERS if home.reaches_sa else self._peers_in_map())
                    ),
                    f"the daemon with {home.name} to agree with the SA again",
                )

    def _await_map(self) -> None:
        """Otherwise a daemon could pass by asking the SA for everything."""
        for home in self._homes:
            if home.uses_map:
                wait_until(
                    lambda: "answer from the fabric map" in self._explain(home),
                    f"the daemon with {home.name} to answer from the map",
                )

    def _explain(self, home: Home) -> str:
        text = cli(home.daemon, "explain", "--no-check", f"node{WITNESS}", status=(0, 1)).stdout
        return "" if "stale answer" in text else text

    def _peers_in_map(self, after: int = 0) -> list[int]:
        """A lease leaves the ports that have changed to the SA."""
        lease = self._site.publisher.lease
        changed = lease.changed_ports if lease else {}
        return [n for n in PEERS if n > after and self._lab.node(n).guid not in changed]

    def _victim(self) -> int:
        return self._random.randint(LEAF_SIZE + 1, NODES)

    def _dwell(self) -> None:
        time.sleep(self._random.uniform(0, MAX_AGE))
