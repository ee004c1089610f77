# SPDX-License-Identifier: MIT
"""A raw ACM v1 client, written from the protocol and sharing no code with the product."""

import enum
import ipaddress
import socket
import struct
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Iterable, Optional, Union

from .oracle import PathRecord
from .waiting import PATIENCE

RESOLVE, COUNTERS, ENDPOINT, ACK = 1, 2, 3, 0x80
NAME, IPV4, IPV6, PATH = 1, 2, 3, 0x10
SOURCE, DESTINATION, NODELAY, QUERY_SA = 1, 2, 1 << 30, 1 << 31
COUNTER_NAMES = "error resolve no_data address_query address_cache route_query route_cache".split()

_NO_CONSTRAINTS = PathRecord.from_bytes(bytes(64))


class AcmStatus(enum.IntEnum):
    SUCCESS = 0
    ENOMEM = 1
    EINVAL = 2
    ENODATA = 3
    ETIMEDOUT = 6
    ESRCADDR = 7
    ESRCTYPE = 8
    EDESTADDR = 9
    EDESTTYPE = 10


def record(flags: int, kind: int, data: bytes = b"") -> bytes:
    return struct.pack("=IH2x64s", flags, kind, data)


def address(flags: int, text: str) -> bytes:
    try:
        ip = ipaddress.ip_address(text)
    except ValueError:
        return record(flags, NAME, text.encode())
    return record(flags, IPV4 if ip.version == 4 else IPV6, ip.packed)


def path(flags: int = 0, **fields: Any) -> bytes:
    """Fields are those of PathRecord."""
    return record(flags, PATH, bytes(replace(_NO_CONSTRAINTS, **fields)))


def message(
    *records: bytes, opcode: int = RESOLVE, status: int = 0, data: bytes = b"", tid: int = 7
) -> bytes:
    body = b"".join(records)
    length = struct.pack("=H" if opcode & 15 == RESOLVE else ">H", 16 + len(body))
    return struct.pack("=BBB3s2sQ", 1, opcode, status, data, length, tid) + body


def request(
    destination: Optional[str] = None,
    source: Optional[str] = None,
    *,
    flags: int = 0,
    tid: int = 7,
    **hint: Any,
) -> bytes:
    """By name or IP address, or without either by the hint's dgid or dlid."""
    records = [address(SOURCE, source)] if source else []
    if destination:
        records.append(address(DESTINATION | flags, destination))
    if hint:
        records.append(path(0 if destination else flags, **hint))
    return message(*records, tid=tid)


@dataclass(frozen=True)
class Reply:
    raw: bytes

    @property
    def status(self) -> AcmStatus:
        return AcmStatus(self.raw[2])

    @property
    def tid(self) -> int:
        return int(struct.unpack_from("=Q", self.raw, 8)[0])

    @property
    def path(self) -> Optional[PathRecord]:
        return None if self.status else PathRecord.from_bytes(self.raw[24:88])


class AcmClient:
    """Takes the path of a Unix socket, or a TCP port of 127.0.0.1."""

    def __init__(self, where: Union[Path, int]) -> None:
        is_tcp = isinstance(where, int)
        self.socket = socket.socket(socket.AF_INET if is_tcp else socket.AF_UNIX)
        # Not a timeout of Python's, which would make connect() fail on a full backlog.
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            self.socket.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", int(PATIENCE), 0))
        if is_tcp:
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            self.socket.connect(("127.0.0.1", where) if is_tcp else str(where))
        except OSError:
            self.close()
            raise

    def close(self) -> None:
        self.socket.close()

    def __enter__(self) -> "AcmClient":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, data: bytes) -> None:
        self.socket.sendall(data)

    def receive(self) -> Reply:
        """Raises ConnectionError if the daemon has closed the connection."""
        header = self._read(16)
        (length,) = struct.unpack_from("=H" if header[1] & 15 == RESOLVE else ">H", header, 6)
        return Reply(header + self._read(length - 16))

    def ask(self, data: bytes) -> Reply:
        self.send(data)
        return self.receive()

    def resolve(self, *ends: Optional[str], **options: Any) -> Reply:
        """Takes the arguments of `request`."""
        return self.ask(request(*ends, **options))

    def path(self, *ends: Optional[str], **options: Any) -> Optional[PathRecord]:
        return self.resolve(*ends, **options).path

    def pipeline(self, requests: Iterable[bytes], depth: int = 1000) -> list[Reply]:
        """Sends them `depth` at a time, and returns the replies in the order of the requests."""
        numbered = [r[:8] + struct.pack("=Q", tid) + r[16:] for tid, r in enumerate(requests)]
        replies: list[Reply] = []
        for start in range(0, len(numbered), depth):
            batch = numbered[start : start + depth]
            self.send(b"".join(batch))
            replies += (self.receive() for _ in batch)
        replies.sort(key=lambda reply: reply.tid)
        if [reply.tid for reply in replies] != list(range(len(numbered))):
            raise AssertionError("not every request had exactly one reply")
        return replies

    def counters(self) -> dict[str, int]:
        values = struct.unpack_from(">7Q", self.ask(message(opcode=COUNTERS)).raw, 16)
        return dict(zip(COUNTER_NAMES, values))

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := self.socket.recv(size - len(data))):
                raise ConnectionError("the daemon closed the connection")
            data += more
        return data
