# SPDX-License-Identifier: MIT
"""What the SA says now, as Debian's saquery reports it."""

import re
import struct
from dataclasses import dataclass, field

from .endpoints import gid_bytes, gid_text
from .node import Node

_WIRE = struct.Struct(">Q16s16sHHIBBHHBBBB6x")


@dataclass(frozen=True)
class PathRecord:
    """`bytes(record)` is its wire form. MTU, rate and lifetime include their selector bits."""

    service_id: int
    dgid: str
    sgid: str
    dlid: int
    slid: int
    flow_and_hops: int
    tclass: int
    reversible: bool
    num_paths: int = field(compare=False)  # means nothing in a response
    pkey: int
    qos_class: int
    sl: int
    mtu: int
    rate: int
    packet_life: int
    preference: int

    @classmethod
    def from_bytes(cls, data: bytes) -> "PathRecord":
        service, dgid, sgid, dlid, slid, flow, tclass, paths, pkey, qos, *rest = _WIRE.unpack(data)
        ends = gid_text(dgid), gid_text(sgid), dlid, slid
        reversible, count = paths >= 0x80, paths & 0x7F
        return cls(service, *ends, flow, tclass, reversible, count, pkey, qos >> 4, qos & 15, *rest)

    def __bytes__(self) -> bytes:
        return _WIRE.pack(
            self.service_id,
            gid_bytes(self.dgid),
            gid_bytes(self.sgid),
            self.dlid,
            self.slid,
            self.flow_and_hops,
            self.tclass,
            self.reversible << 7 | self.num_paths,
            self.pkey,
            self.qos_class << 4 | self.sl,
            self.mtu,
            self.rate,
            self.packet_life,
            self.preference,
        )


def saquery(node: Node, *arguments: str) -> str:
    """Run saquery on the node, unseen by counters and faults. Raises if the SA is silent."""
    return node.run(["saquery", "-t", "20000", *arguments], env={"IBLAB_ORACLE": "1"}).stdout


def query_paths(node: Node, fields: dict[str, int | str | None]) -> list[PathRecord]:
    options = [f"--{name}={value}" for name, value in fields.items() if value is not None]
    return [_parse(dump) for dump in saquery(node, "PR", *options).split("PathRecord dump:")[1:]]


def _parse(dump: str) -> PathRecord:
    text = dict(re.findall(r"(\w+)\.{2,}(\S+)", dump))
    number = {name: int(value, 0) for name, value in text.items() if not name.endswith("gid")}
    return PathRecord(
        service_id=number["service_id"],
        dgid=gid_text(gid_bytes(text["dgid"])),
        sgid=gid_text(gid_bytes(text["sgid"])),
        dlid=number["dlid"],
        slid=number["slid"],
        flow_and_hops=number["hop_flow_raw"],
        tclass=number["tclass"],
        reversible=number["num_path_revers"] >= 0x80,
        num_paths=number["num_path_revers"] & 0x7F,
        pkey=number["pkey"],
        qos_class=number["qos_class"],
        sl=number["sl"],
        mtu=number["mtu"],
        rate=number["rate"],
        packet_life=number["pkt_life"],
        preference=number["preference"],
    )
