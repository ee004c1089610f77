# SPDX-License-Identifier: MIT
"""What a port has put on the wire, as softib/tap.c records it. Layouts are from IBA volume 1."""

import struct
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address

from .node import Node
from .port import Port

TAP = "/sys/kernel/debug/softib/tap"
RECORD = struct.Struct(">QHHBB256s")
MAD_HEADER = struct.Struct(">xB14xH6x")
SA_CLASS = 0x03
REQ = 0x10
REQ_FIELDS = struct.Struct(">8xQ32xHB5x16s22xB45x36s")
SIDR_REQ_FIELDS = struct.Struct(">4xH2xQ36s")
PATH_QUERY_FIELDS = struct.Struct(">32xQ16s26xH")
IP_HEADER = struct.Struct(">xB2x16s16x")


@dataclass(frozen=True)
class ConnectRequest:
    """A REQ of the connection manager, or a SIDR REQ, which has neither MTU nor GID."""

    service_id: int
    dlid: int
    pkey: int  # as the path has it
    packet_pkey: int  # as the port's table has it, with the port's real membership
    sl: int
    mtu: int | None  # in bytes
    source_gid: str | None
    source_address: str | None  # from the IP header in the private data, if there is one


@dataclass(frozen=True)
class PathQuery:
    service_id: int
    dgid: str
    pkey: int


@dataclass(frozen=True)
class Connection:
    """The path on which an RC queue pair sends, however it was connected."""

    dlid: int
    pkey: int  # as the port's table has it
    sl: int
    mtu: int  # in bytes


@dataclass(frozen=True)
class Traffic:
    requests: list[ConnectRequest]
    path_queries: list[PathQuery]
    connections: list[Connection] = field(default_factory=list)


def _source_address(private_data: bytes) -> str | None:
    version, address = IP_HEADER.unpack(private_data)
    if version >> 4 == 4:
        return str(IPv4Address(address[-4:]))
    return str(IPv6Address(address)) if version >> 4 == 6 else None


class Tap:
    def __init__(self, node: Node, port: Port) -> None:
        self._node = node
        self._port = port

    def clear(self) -> None:
        """Forgets the traffic of every port."""
        self._node.put(TAP, "\n")

    def read(self) -> Traffic:
        """What the port has sent since clear(), repeats included."""
        traffic = Traffic([], [])
        records = RECORD.iter_unpack(self._node.get(TAP))
        for guid, dlid, packet_pkey, packet_sl, rc_mtu, mad in records:
            if guid != self._port.guid:
                continue
            if rc_mtu:
                traffic.connections.append(Connection(dlid, packet_pkey, packet_sl, 128 << rc_mtu))
                continue
            mad_class, attribute = MAD_HEADER.unpack_from(mad)
            data = mad[MAD_HEADER.size :]
            if mad_class == SA_CLASS:
                service_id, dgid, pkey = PATH_QUERY_FIELDS.unpack_from(data)
                traffic.path_queries.append(PathQuery(service_id, str(IPv6Address(dgid)), pkey))
                continue
            if attribute == REQ:
                service_id, pkey, mtu, gid, sl, private_data = REQ_FIELDS.unpack_from(data)
                sl, mtu, gid = sl >> 4, 128 << (mtu >> 4), str(IPv6Address(gid))
            else:
                pkey, service_id, private_data = SIDR_REQ_FIELDS.unpack_from(data)
                sl, mtu, gid = packet_sl, None, None
            source = _source_address(private_data)
            traffic.requests.append(
                ConnectRequest(service_id, dlid, pkey, packet_pkey, sl, mtu, gid, source)
            )
        return traffic
