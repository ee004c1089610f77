# SPDX-License-Identifier: MIT
"""The lease's file, written from docs/protocol.md and sharing no code with the product."""

import io
import struct
from dataclasses import dataclass
from typing import Any

HEADER = b"IBRESLSE" + (1).to_bytes(4, "big")
SIGNATURE_SIZE = 64

_FIXED = struct.Struct(">QQH?QQQQI32s")
_COUNT = struct.Struct(">I")
_RANGE = struct.Struct(">QQ")
_PORT = struct.Struct(">QHQ?")


@dataclass(frozen=True)
class ChangedPort:
    lid: int
    generation: int
    has_changed_back: bool


@dataclass(frozen=True)
class Lease:
    """Times are in milliseconds."""

    subnet_prefix: int
    sm_guid: int
    sm_lid: int
    has_qos: bool
    generation: int
    policy_generation: int
    changed_at: int
    agreed_at: int
    duration: int
    map_hash: bytes
    withheld: str
    service_ids: list[tuple[int, int]]
    qos_classes: list[tuple[int, int]]
    changed_ports: dict[int, ChangedPort]

    @property
    def map_name(self) -> str:
        return f"{self.map_hash.hex()}.map"

    @classmethod
    def from_file(cls, file: bytes) -> "Lease":
        """It does not check the signature."""
        if not file.startswith(HEADER):
            raise ValueError("this is not a lease of format 1")
        body = io.BytesIO(file[len(HEADER) : -SIGNATURE_SIZE])

        def take(layout: struct.Struct) -> Any:
            return layout.unpack(body.read(layout.size))

        def take_list(layout: struct.Struct) -> list[Any]:
            return [take(layout) for _ in range(take(_COUNT)[0])]

        fields = [*take(_FIXED), body.read(take(_COUNT)[0]).decode()]
        fields += [take_list(_RANGE), take_list(_RANGE)]
        fields.append({guid: ChangedPort(*rest) for guid, *rest in take_list(_PORT)})
        return cls(*fields)

    def unsigned_file(self) -> bytes:
        def pack_list(layout: struct.Struct, items: list[Any]) -> bytes:
            return _COUNT.pack(len(items)) + b"".join(layout.pack(*item) for item in items)

        *fixed, withheld, service_ids, qos_classes, ports = vars(self).values()
        changed = [(guid, *vars(port).values()) for guid, port in sorted(ports.items())]
        return b"".join(
            [
                HEADER + _FIXED.pack(*fixed),
                _COUNT.pack(len(withheld.encode())) + withheld.encode(),
                pack_list(_RANGE, service_ids) + pack_list(_RANGE, qos_classes),
                pack_list(_PORT, changed),
            ]
        )
