# SPDX-License-Identifier: MIT
"""Counting and disturbing the traffic between nodes and the SA. The oracle's is exempt."""

import contextlib
import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Callable, Iterable, Iterator, Literal, Optional

from .relay import Relay

if TYPE_CHECKING:
    from .node import Node, NodeRef

Leg = Literal["query", "reply", "report"]


class Method(enum.IntEnum):
    GET = 0x01
    SET = 0x02
    REPORT = 0x06
    GET_TABLE = 0x12
    DELETE = 0x15
    GET_RESP = 0x81
    REPORT_RESP = 0x86
    GET_TABLE_RESP = 0x92


class Attribute(enum.IntEnum):
    CLASS_PORT_INFO = 0x01
    NOTICE = 0x02
    INFORM_INFO = 0x03
    NODE_RECORD = 0x11
    SWITCH_INFO_RECORD = 0x14
    FORWARDING_RECORD = 0x15
    SM_INFO_RECORD = 0x18
    LINK_RECORD = 0x20
    GUID_INFO_RECORD = 0x30
    PKEY_TABLE_RECORD = 0x33
    PATH_RECORD = 0x35
    MC_MEMBER_RECORD = 0x38


class Status(enum.IntEnum):
    BUSY = 0x0001
    UNSUPPORTED = 0x000C
    NO_RESOURCES = 0x0100
    INVALID = 0x0200
    NO_RECORDS = 0x0300
    TOO_MANY_RECORDS = 0x0400


@dataclass(frozen=True)
class Traffic:
    """One node's traffic. A query is outstanding until its reply or its umad_send timeout."""

    mads: dict[tuple[int, int], int]  # by method and attribute
    outstanding: int = 0
    most_outstanding: int = 0


class Fault:
    """In force until it is lifted, or until the end of its `with` block."""

    def __init__(self, relay: Relay, words: list[object]) -> None:
        self._relay = relay
        self._id = relay.command("fault", *words)
        self._final_hits: Optional[int] = None

    @property
    def hits(self) -> int:
        """How many MADs it has struck."""
        if self._final_hits is not None:
            return self._final_hits
        return int(self._relay.command("hits", self._id))

    @property
    def waits(self) -> list[float]:
        """Of a queue that is in force: the seconds that each query spent there, by arrival."""
        return [int(word) / 1e6 for word in self._relay.command("waits", self._id).split()]

    def lift(self) -> None:
        if self._final_hits is None:
            self._final_hits = int(self._relay.command("lift", self._id))

    def __enter__(self) -> "Fault":
        return self

    def __exit__(self, *_: object) -> None:
        self.lift()


class SaTap:
    """`lab.sa`. Every fault takes these filters, and by default strikes all nodes' queries:

    node         the node whose traffic it strikes
    method       of the query, also when it strikes the reply
    attribute    likewise
    to           nodes or GIDs: only path queries for these, by GID or by a node's present LID
    probability  of striking a MAD that matches; the generator is seeded
    limit        how many MADs it strikes at most
    """

    def __init__(self, relay: Relay, find_node: Callable[["NodeRef"], "Node"]) -> None:
        self._relay = relay
        self._node = find_node

    def traffic(self, node: "NodeRef") -> Traffic:
        return self._all_traffic().get(self._node(node).ibsim_name, Traffic({}))

    def count(
        self,
        node: Optional["NodeRef"] = None,
        method: Optional[int] = None,
        attribute: Optional[int] = None,
    ) -> int:
        """Queries and ReportResps sent (lost ones and retries too), and Reports received."""
        nodes = self._all_traffic().values() if node is None else [self.traffic(node)]
        return sum(
            count
            for traffic in nodes
            for (its_method, its_attribute), count in traffic.mads.items()
            if method in (None, its_method) and attribute in (None, its_attribute)
        )

    def path_queries(self, node: Optional["NodeRef"] = None) -> int:
        """Gets and GetTables of PathRecords."""
        return self.count(node, attribute=Attribute.PATH_RECORD)

    def most_outstanding(self, node: "NodeRef") -> int:
        return self.traffic(node).most_outstanding

    def reset_counts(self) -> None:
        self._relay.command("reset")

    def drop(self, leg: Leg = "query", **filters: Any) -> Fault:
        return self._inject("drop", leg, 0, **filters)

    def delay(self, seconds: float, leg: Leg = "reply", **filters: Any) -> Fault:
        """A delayed reply holds what the SA said before the delay."""
        return self._inject("delay", leg, round(seconds * 1000), **filters)

    def queue(self, service_time: float, **filters: Any) -> Fault:
        """Queries reach the SA one after another, and each takes this many seconds."""
        return self._inject("queue", "query", round(service_time * 1e6), **filters)

    @contextlib.contextmanager
    def filtering(self) -> Iterator[None]:
        """Drop bulk and size queries in silence, as NVIDIA's enhanced trust model does."""
        with (
            self.drop(method=Method.GET_TABLE),
            self.drop(attribute=Attribute.LINK_RECORD),
            self.drop(attribute=Attribute.SWITCH_INFO_RECORD),
        ):
            yield

    def duplicate(self, leg: Leg = "reply", **filters: Any) -> Fault:
        """Like the kernel, a node passes on only the first reply to a umad_send."""
        return self._inject("duplicate", leg, 1, **filters)

    def refuse(self, status: int = Status.NO_RESOURCES, **filters: Any) -> Fault:
        """Answer with this status, in the SA's place."""
        return self._inject("refuse", "query", status, **filters)

    def busy(self, **filters: Any) -> Fault:
        return self.refuse(Status.BUSY, **filters)

    def refuse_bulk_queries(self, status: int = Status.NO_RESOURCES, **filters: Any) -> Fault:
        return self.refuse(status, method=Method.GET_TABLE, **filters)

    def cut_bulk_replies(self, records: float, **filters: Any) -> Fault:
        """Keep only so many path records of a table. A fraction cuts through a record."""
        size = int(records * 64)
        return self._inject("truncate", "reply", size, method=Method.GET_TABLE, **filters)

    def _inject(
        self,
        action: str,
        leg: Leg,
        amount: int,
        *,
        node: Optional["NodeRef"] = None,
        to: Iterable["NodeRef"] = (),
        **filters: float,
    ) -> Fault:
        words: list[object] = [action, leg, amount]
        if node is not None:
            words += ["node", self._node(node).ibsim_name]
        for destination in to:
            if isinstance(destination, str) and ":" in destination:
                words += ["dgid", destination]
            else:
                words += ["dgid", self._node(destination).gid, "dlid", self._node(destination).lid]
        return Fault(self._relay, words + [word for pair in filters.items() for word in pair])

    def _all_traffic(self) -> dict[str, Traffic]:
        result = {}
        for row in self._relay.command("traffic").split(";")[:-1]:
            name, *words = row.split()
            outstanding, most, *rest = map(int, words)
            mads = dict(zip(zip(rest[::3], rest[1::3]), rest[2::3]))
            result[name] = Traffic(mads, outstanding, most)
        return result
