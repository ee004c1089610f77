# SPDX-License-Identifier: MIT
"""What a test can open on a node itself: a MAD agent, a UD queue pair, the port's events."""

import enum
import ipaddress
import itertools
import select
import struct
from dataclasses import dataclass
from typing import TYPE_CHECKING, Iterable, Optional, TypeVar

from .sa import Attribute, Method
from .waiting import PATIENCE

if TYPE_CHECKING:
    from .node import Node

GSI_QKEY = 0x80010000  # ibacm's multicast protocol uses it too
MULTICAST_QPN = 0xFFFFFF
SA_CLASS, SA_VERSION = 3, 2

_UMAD = struct.Struct("=5I")  # agent, status, timeout, retries, length
_UMAD_ADDRESS = struct.Struct(">IIH34x")  # QPN, Q_Key, LID
_SA_HEADER = struct.Struct(">4BH2xQH6x20xH2xQ")
_DATAGRAM = struct.Struct("=5I3H6B16s16s")

E = TypeVar("E", bound="_Endpoint")


def gid_bytes(gid: str) -> bytes:
    return ipaddress.IPv6Address(gid).packed


def gid_text(gid: bytes | int) -> str:
    return str(ipaddress.IPv6Address(gid))


class _Endpoint:
    def __init__(self, node: "Node", *words: object) -> None:
        self._node = node
        self._socket, self._id = node.relay.open(*words)

    def close(self) -> None:
        self._socket.close()

    def __enter__(self: E) -> E:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _readable(self, timeout: float) -> bool:
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(timeout * 1000))

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := self._socket.recv(size - len(data))):
                raise ConnectionError("lab-relay has gone")
            data += more
        return data


class Event(enum.IntEnum):
    PORT_ACTIVE = 9
    PORT_ERR = 10
    LID_CHANGE = 11
    PKEY_CHANGE = 12
    SM_CHANGE = 13
    CLIENT_REREGISTER = 17
    GID_CHANGE = 18


class Events(_Endpoint):
    """The asynchronous events that verbs programs on the node get."""

    def __init__(self, node: "Node") -> None:
        super().__init__(node, "events", node.ibsim_name)

    def take(self) -> list[Event]:
        """Those raised since the last call."""
        self._node.relay.command("refresh")  # its reply follows every earlier event
        return [Event(code) for code in self._socket.recv(65536)] if self._readable(0) else []


@dataclass(frozen=True)
class Mad:
    """An SA-class MAD. `error` is ETIMEDOUT when it is a send that came back unanswered."""

    method: int
    status: int
    tid: int
    attribute: int
    data: bytes
    error: int = 0


class SaClient(_Endpoint):
    """A umad agent of the SA class. As `oracle`, its traffic is neither counted nor disturbed."""

    def __init__(self, node: "Node", reports: bool = False, oracle: bool = False) -> None:
        super().__init__(node, "umad", node.ibsim_name, "oracle" if oracle else "")
        self._tids = itertools.count(1)
        methods = 1 << Method.REPORT if reports else 0
        try:
            node.relay.command("register", self._id, SA_CLASS, SA_VERSION, 1, methods, 0)
        except OSError:
            self.close()
            raise

    def send(
        self,
        method: int,
        attribute: int,
        data: bytes = b"",
        components: int = 0,
        *,
        timeout: float = PATIENCE / 2,
        retries: int = 0,
        lid: Optional[int] = None,
        tid: Optional[int] = None,
    ) -> None:
        """Send to the SM, or to `lid`."""
        tid = next(self._tids) if tid is None else tid
        header = _SA_HEADER.pack(1, SA_CLASS, SA_VERSION, method, 0, tid, attribute, 0, components)
        address = _UMAD_ADDRESS.pack(1, GSI_QKEY, lid or self._node.port.sm_lid)
        frame = address + (header + data).ljust(256, b"\0")
        prefix = _UMAD.pack(0, 0, round(timeout * 1000), retries, _UMAD.size + len(frame))
        self._socket.sendall(prefix + frame)

    def receive(self, timeout: float = PATIENCE) -> Optional[Mad]:
        if not self._readable(timeout):
            return None
        _, error, _, _, length = _UMAD.unpack(self._read(_UMAD.size))
        mad = self._read(length - _UMAD.size)[_UMAD_ADDRESS.size :].ljust(_SA_HEADER.size, b"\0")
        _, _, _, method, status, tid, attribute, _, _ = _SA_HEADER.unpack_from(mad)
        return Mad(method, status, tid, attribute, mad[_SA_HEADER.size :], error)

    def ask(self, method: int, attribute: int, data: bytes = b"", components: int = 0) -> Mad:
        """Send, and return the answer, which must be a success."""
        self.send(method, attribute, data, components)
        reply = self.receive()
        if not reply or reply.error or reply.status:
            raise RuntimeError(f"the SA did not accept attribute {attribute:#x}: {reply}")
        return reply

    def ask_for_path(self, sgid: str, dgid: str, sm_lid: int) -> None:
        """Ask as the kernel would, for one reversible path in the default partition."""
        record = struct.pack(">8x16s16s9xBH", gid_bytes(dgid), gid_bytes(sgid), 0x81, 0xFFFF)
        components = sum(1 << bit for bit in (2, 3, 11, 12, 13))
        self.send(Method.GET, Attribute.PATH_RECORD, record, components, lid=sm_lid)

    def subscribe(self, trap: int) -> None:
        """Ask for a Report of each such notice, from any port."""
        any_lid, generic, subscribe, any_type, qpn, any_producer = 0xFFFF, 1, 1, 0xFFFF, 1, 0xFFFFFF
        info = struct.pack(
            ">16xH4xBBHHII", any_lid, generic, subscribe, any_type, trap, qpn << 8, any_producer
        )
        self.ask(Method.SET, Attribute.INFORM_INFO, info)

    def join(self, mgid: str, pkey: int = 0xFFFF, qkey: int = GSI_QKEY) -> int:
        """Join the group, or create it at 10 Gb/s and 2,048 bytes. Returns its LID."""
        gids = gid_bytes(mgid) + gid_bytes(self._node.gid)
        record = gids + struct.pack(">I2xBxHB5xB3x", qkey, 0x84, pkey, 0x83, 1)
        components = sum(1 << bit for bit in (0, 1, 2, 4, 5, 6, 7, 8, 9, 12, 13, 16))
        reply = self.ask(Method.SET, Attribute.MC_MEMBER_RECORD, record, components)
        return int.from_bytes(reply.data[36:38], "big")


@dataclass(frozen=True)
class Datagram:
    payload: bytes
    slid: int
    qpn: int
    sgid: Optional[str]  # None without a GRH
    dgid: Optional[str]


class UdPeer(_Endpoint):
    """A UD queue pair, for pretending to be a peer."""

    def __init__(self, node: "Node", pkey: Optional[int] = None, qkey: int = GSI_QKEY) -> None:
        partitions: Iterable[int] = (entry & 0x7FFF for entry in node.port.pkeys)
        index = 0 if pkey is None else list(partitions).index(pkey & 0x7FFF)
        super().__init__(node, "qp", node.ibsim_name)
        self.qpn = int(self._id)
        self.pkey = node.port.pkeys[index]
        self.qkey = qkey
        node.relay.command("modify", self.qpn, True, index, qkey)

    def join(self, mgid: str) -> int:
        """Join the group at the SA and attach to it. Returns its LID."""
        with SaClient(self._node, oracle=True) as client:
            mlid = client.join(mgid, self.pkey | 0x8000, self.qkey)
        self._node.relay.command("attach", self.qpn, mgid, mlid)
        return mlid

    def send(
        self,
        payload: bytes,
        dlid: int,
        qpn: int = MULTICAST_QPN,
        *,
        dgid: Optional[str] = None,
        sgid: str = "::",
        qkey: Optional[int] = None,
    ) -> None:
        """A `dgid` adds a GRH, which multicast needs; an `sgid` forges its source."""
        sizes_and_keys = _DATAGRAM.size + len(payload), 0, qpn, self.qkey if qkey is None else qkey
        local_route = 0, 0, dlid, 0, 0, 0
        global_route = dgid is not None, 0, 0, 0, gid_bytes(sgid), gid_bytes(dgid or "::")
        self._socket.sendall(_DATAGRAM.pack(*sizes_and_keys, *local_route, *global_route) + payload)

    def receive(self, timeout: float = PATIENCE) -> Optional[Datagram]:
        if not self._readable(timeout):
            return None
        fields = _DATAGRAM.unpack(self._read(_DATAGRAM.size))
        length, qpn, _, _, _, slid, _, _, _, _, has_grh, _, _, _, sgid, dgid = fields
        payload = self._read(length - _DATAGRAM.size)
        if has_grh:
            return Datagram(payload, slid, qpn, gid_text(sgid), gid_text(dgid))
        return Datagram(payload, slid, qpn, None, None)
