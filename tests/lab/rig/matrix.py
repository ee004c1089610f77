# SPDX-License-Identifier: MIT
"""Compares the SA's whole matrix of paths with what daemons answer from a fabric map."""

import itertools
import struct
from dataclasses import dataclass, field, replace
from typing import Any, Iterable, Iterator, Mapping, Optional, Sequence

from . import acm
from .endpoints import SaClient, gid_text
from .map_site import MapSite
from .node import Node
from .oracle import PathRecord
from .sa import Attribute, Method, Status

Query = dict[str, Any]  # fields of a PathRecord

NODE_RECORD_SIZE = 112
SWITCH = 2
COMPONENTS = {
    "service_id": 0b11,
    "dgid": 1 << 2,
    "sgid": 1 << 3,
    "dlid": 1 << 4,
    "slid": 1 << 5,
    "reversible": 1 << 11,
    "num_paths": 1 << 12,
    "pkey": 1 << 13,
    "qos_class": 1 << 14,
}
QUERIES_AT_ONCE = 32


@dataclass
class Matrix:
    right: list[PathRecord] = field(default_factory=list)
    wrong: list[tuple[Query, PathRecord, Optional[PathRecord]]] = field(default_factory=list)
    unanswered: list[Query] = field(default_factory=list)  # though the SA has a path
    absent: int = 0  # from both

    def values(self, name: str) -> set[Any]:
        """What the right answers have in this field."""
        return {getattr(path, name) for path in self.right}


def compare_matrix(
    site: MapSite,
    variations: Sequence[Mapping[str, int]] = ({},),
    sources: Optional[Iterable[Node]] = None,
) -> Matrix:
    """From each source, in each of its partitions, to every end port by GID and by each LID.

    Each of the `variations` adds fields to all those queries. The daemons cannot reach the SA
    meanwhile, so whatever they answer is from the map.
    """
    lab = site.lab
    matrix = Matrix()
    with (
        site.publisher.frozen(),
        lab.sa.drop(attribute=Attribute.PATH_RECORD),
        lab.opensm.node.sa_client(oracle=True) as oracle,
    ):
        destinations = _end_ports(oracle)
        sm_lid = lab.opensm.node.lid
        for source in sources or lab.nodes:
            queries: list[Query] = [
                {**query, **more} for query in _queries(source, destinations) for more in variations
            ]
            with site.daemon(source, fetch=False) as daemon, daemon.connect() as client:
                daemon.wait_for_log("using the fabric map")  # or "not using" it
                replies = client.pipeline(acm.request(flags=acm.NODELAY, **q) for q in queries)
            for query, reply, truth in zip(queries, replies, _ask_sa(oracle, sm_lid, queries)):
                if reply.path and reply.path == truth:
                    matrix.right.append(reply.path)
                elif reply.path:
                    matrix.wrong.append((query, reply.path, truth))
                elif truth:
                    matrix.unanswered.append(query)
                else:
                    matrix.absent += 1
    return matrix


def _end_ports(oracle: SaClient) -> dict[int, int]:
    """The base LID of each port of an adapter or a router, by GUID."""
    table = oracle.ask(Method.GET_TABLE, Attribute.NODE_RECORD).data
    starts = range(0, len(table) - NODE_RECORD_SIZE + 1, NODE_RECORD_SIZE)
    records = (struct.unpack_from(">H4xB17xQ", table, start) for start in starts)
    return {guid: lid for lid, kind, guid in records if kind != SWITCH}


def _queries(source: Node, destinations: Mapping[int, int]) -> Iterator[Query]:
    port = source.port
    offsets = range(1 << port.lmc)
    sgid = source.gid
    for pkey, (guid, lid) in itertools.product(filter(None, port.pkeys), destinations.items()):
        common = {"sgid": sgid, "pkey": pkey}
        yield common | {"dgid": gid_text(port.prefix << 64 | guid)}
        for offset in offsets:
            yield common | {"dlid": lid + offset}
            if offset:
                yield common | {"dlid": lid + offsets[-offset], "slid": port.lid + offset}


def _ask_sa(oracle: SaClient, sm_lid: int, queries: Sequence[Query]) -> list[Optional[PathRecord]]:
    blank = PathRecord.from_bytes(bytes(64))
    answers: dict[int, Optional[PathRecord]] = {}
    for start in range(0, len(queries), QUERIES_AT_ONCE):
        batch = queries[start : start + QUERIES_AT_ONCE]
        for tid, query in enumerate(batch, start):
            fields = query | {"reversible": True, "num_paths": 1}
            components = sum(COMPONENTS[name] for name in fields)
            record = bytes(replace(blank, **fields))
            oracle.send(Method.GET, Attribute.PATH_RECORD, record, components, lid=sm_lid, tid=tid)
        for _ in batch:
            reply = oracle.receive()
            if not reply or reply.error or reply.status not in (0, Status.NO_RECORDS):
                raise RuntimeError(f"the SA gave no answer: {reply}")
            path = None if reply.status else PathRecord.from_bytes(reply.data[:64])
            answers[reply.tid & 0xFFFF_FFFF] = path
    return [answers[tid] for tid in range(len(queries))]
