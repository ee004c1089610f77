# SPDX-License-Identifier: MIT
"""The port of a softib adapter, and what the SA says to it."""

import re
from dataclasses import dataclass
from ipaddress import IPv6Address

from .node import Node


@dataclass(frozen=True)
class PathRecord:
    """MTU, rate and packet lifetime are codes, without their selectors."""

    sgid: str
    dgid: str
    slid: int
    dlid: int
    pkey: int
    sl: int
    mtu: int
    rate: int
    packet_life: int


class Port:
    """Each property is read from the guest when it is asked for."""

    def __init__(self, node: Node, index: int) -> None:
        self._node = node
        self.device = f"softib{index}"
        self.guid = 0x0200_0000_0000_0001 | (index + 1) << 8

    def _read(self, name: str) -> str:
        return self._node.read(f"/sys/class/infiniband/{self.device}/ports/1/{name}")

    @property
    def state(self) -> str:
        """DOWN, INIT, ARMED or ACTIVE"""
        return self._read("state").split()[1]

    @property
    def lid(self) -> int:
        return int(self._read("lid"), 16)

    @property
    def gid(self) -> str:
        return str(IPv6Address(self._read("gids/0")))

    @property
    def pkeys(self) -> list[int]:
        """The whole table, by index."""
        return [int(self._read(f"pkeys/{index}"), 16) for index in range(32)]

    def sa_records(self, kind: str) -> str:
        """All that the SA has of a kind, such as IIR or MCMR."""
        return self._node.run(
            ["saquery", "-C", self.device, "-t", "20000", "--smkey", "1", kind]
        ).stdout

    def saquery(self, to: "Port", pkey: int = 0xFFFF) -> PathRecord | None:
        """The oracle: the SA's present path from this port, or None if it has none."""
        query = ["PR", "--sgid", self.gid, "--dgid", to.gid, "--pkey", hex(pkey)]
        dump = self._node.run(["saquery", "-C", self.device, "-t", "20000", *query]).stdout
        fields = dict(re.findall(r"(\w+)\.{2,}(\S+)", dump))
        if not fields:
            return None
        return PathRecord(
            sgid=fields["sgid"],
            dgid=fields["dgid"],
            slid=int(fields["slid"]),
            dlid=int(fields["dlid"]),
            pkey=int(fields["pkey"], 16),
            sl=int(fields["sl"], 16),
            mtu=int(fields["mtu"], 16) & 0x3F,
            rate=int(fields["rate"], 16) & 0x3F,
            packet_life=int(fields["pkt_life"], 16) & 0x3F,
        )
