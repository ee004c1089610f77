# SPDX-License-Identifier: MIT
"""A client's log of its lookups. Times are CLOCK_MONOTONIC, which all processes share."""

import enum
import struct
import zlib
from pathlib import Path
from typing import Iterator, NamedTuple

_ENTRY = struct.Struct("=ddHBI")


class Outcome(enum.IntEnum):
    PATH = 0
    TABLE_PATH = 1
    REFUSED = 2
    DISCONNECTED = 3  # no daemon, or it closed the connection
    LOST = 4  # no reply, or one to another request


class Entry(NamedTuple):
    asked: float
    answered: float
    node: int
    outcome: int
    digest: int

    def __bytes__(self) -> bytes:
        return _ENTRY.pack(*self)


def digest(path: bytes) -> int:
    """Of a record in wire form, less its count of paths, which means nothing in an answer."""
    return zlib.crc32(path[:49] + bytes([path[49] & 0x80]) + path[50:]) if path else 0


def read(file: Path) -> Iterator[Entry]:
    return map(Entry._make, _ENTRY.iter_unpack(file.read_bytes()))
