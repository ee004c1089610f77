# SPDX-License-Identifier: MIT
"""How soon a change that the SA does not announce reaches every node, and at what cost."""

import contextlib
import time
from dataclasses import replace
from typing import Callable, Iterator, Optional, Sequence

from lab.rig import AcmStatus, Daemon, Ibacm, Lab, MapSite, PathRecord, wait_until
from lab.rig.acm import AcmClient
from lab.rig.lab import DEFAULT_PARTITIONS
from lab.rig.topology import fat_tree

from .contestants import NODE, Plan
from .map_site import map_daemons, publishing, sm_cpu_percent
from .results import IBACM, MAP, NONE, OURS, Row, map_row

DEFAULT_PKEY, SECOND_PKEY = 0xFFFF, 0x8012
TARGET_SECONDS = 15
VICTIMS_PER_ROUND = 4
DEPARTURE, ARRIVAL = "a departure", "an arrival"


def policy(sl: int) -> str:
    return f"qos-ulps\ndefault : {sl}\nend-qos-ulps"


def partitions(guids: Sequence[int]) -> str:
    members = ",\n".join(f"{guid:#x}=full" for guid in guids)
    return f"{DEFAULT_PARTITIONS}\nSecond={SECOND_PKEY & 0x7FFF:#x} :\n{members} ;"


class Watcher:
    """One node's client."""

    def __init__(self, server: Daemon | Ibacm, client: AcmClient) -> None:
        self._client = client
        self._gid, self._lid = server.node.gid, server.node.lid

    def agrees(self, gid: str, pkey: int, like: Optional[PathRecord]) -> bool:
        """All links are alike, so the paths of two nodes differ only in their source."""
        reply = self._client.resolve(sgid=self._gid, dgid=gid, pkey=pkey, reversible=True)
        if not like:
            return reply.status == AcmStatus.ENODATA
        return reply.path == replace(like, sgid=self._gid, slid=self._lid)


class Changes:
    """Makes each change, and fills in its rows."""

    def __init__(self, site: MapSite, mapped: list[Watcher], others: dict[str, Watcher]) -> None:
        self._site, self._lab, self._mapped, self._others = site, site.lab, mapped, others
        self.times: dict[str, Row] = {}
        self.downloads: dict[str, Row] = {}

    def make(
        self, words: str, victim: int, change: Callable[[], None], pkey: int = DEFAULT_PKEY
    ) -> None:
        gid = self._lab.node(victim).gid
        old = self._lab.path(NODE, gid, pkey=pkey)
        # The others would still have the path of a port that has left, so they sit out its return.
        others = self._others if old else {}
        if not all(each.agrees(gid, pkey, old) for each in [*self._mapped, *others.values()]):
            raise RuntimeError(f"a client was wrong even before {words}")
        downloads = self._downloads_once_settled()

        began = time.monotonic()
        change()
        new = self._lab.path(NODE, gid, pkey=pkey)
        if new == old:
            raise RuntimeError(f"{words} has not changed the SA's answer")
        title = f"until every client is right after {words}, s"
        row = self.times.setdefault(words, Row(title, at_most=TARGET_SECONDS))
        row[NONE].add(time.monotonic() - began)
        waiting = {MAP: self._mapped} | {name: [each] for name, each in others.items()}

        def map_is_right() -> bool:
            for name, clients in list(waiting.items()):
                waiting[name] = [each for each in clients if not each.agrees(gid, pkey, new)]
                if not waiting[name]:
                    row[name].add(time.monotonic() - began)
                    del waiting[name]
            return MAP not in waiting

        lease = self._site.publisher.lease
        promise = lease.duration / 1000 if lease else 0
        wait_until(
            map_is_right, f"every client to learn of {words}, as the lease promises", promise
        )
        for name in waiting:
            row[name].excuse = "still wrong"
        self.downloads.setdefault(words, Row(f"maps downloaded after {words}"))[MAP].add(
            self._downloads_once_settled() - downloads
        )

    def rows(self) -> Iterator[Row]:
        for row in self.times.values():
            for series in row.cells.values():
                if series.excuse:
                    series.values.clear()  # the median of the lucky rounds would mislead
            yield row
        yield from self.downloads.values()

    def _downloads_once_settled(self) -> int:
        name = self._site.publisher.next_lease().map_name
        for fetcher in self._site.fetchers.values():
            fetcher.wait_until((fetcher.folder / name).exists, "the latest map")
        return self._site.publisher.server.requests(".map")


@contextlib.contextmanager
def watched(site: MapSite, nodes: range) -> Iterator[Changes]:
    """The first two nodes run ibacm and a daemon without the map."""
    lab = site.lab
    second = {"device": "ibsim0", "port": 1, "pkey": hex(SECOND_PKEY), "addresses": ["second"]}
    config = {"endpoints": [second | {"pkey": "default", "addresses": ["first"]}, second]}
    addresses = ["first", f"second ibsim0 1 {SECOND_PKEY:#x}"]
    with contextlib.ExitStack() as stack:

        def watch(server: Daemon | Ibacm) -> Watcher:
            return Watcher(server, stack.enter_context(server.connect()))

        others = {
            IBACM: watch(stack.enter_context(lab.ibacm(nodes[0], addresses=addresses))),
            OURS: watch(stack.enter_context(lab.daemon(nodes[1], config))),
        }
        daemons = stack.enter_context(map_daemons(site, nodes[2:], config))
        yield Changes(site, [watch(daemon) for daemon in daemons], others)


def one_round(lab: Lab, changes: Changes, number: int, victims: range, members: list[int]) -> None:
    """The port that comes back is new to the map, since the QoS edit has made one without it."""
    moved, gone, bystander, expelled = victims
    members.remove(lab.node(expelled).guid)
    changes.make("a new LID", moved, lambda: lab.change_lid(moved, 2 * len(lab.nodes) + moved))
    changes.make(DEPARTURE, gone, lambda: lab.unlink(gone))
    changes.make("a QoS edit", bystander, lambda: lab.set_qos(policy(number + 1)))
    changes.make(
        "a partition edit", expelled, lambda: lab.set_partitions(partitions(members)), SECOND_PKEY
    )
    changes.make(ARRIVAL, gone, lambda: lab.relink(gone))


def measure(_: Lab, plan: Plan) -> list[Row]:
    size = plan.changing_fabric
    nodes = range(NODE, size + 1 - VICTIMS_PER_ROUND * plan.map_rounds)
    fabric = fat_tree(size)
    members = list(fabric.port_guids or [])
    with (
        Lab(fabric=fabric, qos=policy(0), partitions=partitions(members)) as lab,
        publishing(lab, plan) as site,
    ):
        idle = map_row(
            f"OpenSM's CPU while nothing changes among {size} nodes, %",
            sm_cpu_percent(lab, 3 * plan.idle_seconds),
            at_most=5,
        )
        with watched(site, nodes) as changes:
            for number in range(plan.map_rounds):
                first = nodes.stop + number * VICTIMS_PER_ROUND
                one_round(lab, changes, number, range(first, first + VICTIMS_PER_ROUND), members)
    for words in (DEPARTURE, ARRIVAL):
        changes.downloads[words].at_most = 0
    return [map_row("nodes that use the map", len(nodes[2:])), *changes.rows(), idle]
