# SPDX-License-Identifier: MIT
"""One client process: `python3 -m soak.client KIND JOURNAL NODE...`, until SIGTERM."""

import contextlib
import ctypes
import errno
import itertools
import os
import random
import signal
import socket
import struct
import sys
import time
from pathlib import Path
from typing import Callable, Optional

from lab.rig import BUILD, acm
from lab.rig.node import node_ip

from .journal import Entry, Outcome, digest

Answer = tuple[Outcome, bytes]
LookUp = Callable[[int], Answer]

BURST, PAUSE = 8, 0.004  # leaves the SM and the daemon most of the CPU


class Raw:
    """ACM as stock clients speak it. One with a `life` leaves after that many requests."""

    def __init__(self, tcp: bool, life: Optional[int] = None) -> None:
        self._folder = Path(os.environ["IBRESOLVE_RUNTIME_DIR"])
        self._tcp, self._life = tcp, life
        self._client: Optional[acm.AcmClient] = None
        self._tids = itertools.count(1)

    def __call__(self, node: int) -> Answer:
        tid = next(self._tids)
        ends = random.choice([(node_ip(node), "127.0.0.1"), (node_ip(node),), (f"node{node}",)])
        try:
            self._client = self._client or self._connect()
            reply = self._client.resolve(*ends, tid=tid)
        except (ConnectionError, FileNotFoundError):
            self._leave()
            return Outcome.DISCONNECTED, b""
        except BlockingIOError:
            self._leave()
            return Outcome.LOST, b""
        if self._life and tid % self._life == 0:
            # It does not stay for this answer, which takes the daemon seconds to give up on.
            with contextlib.suppress(ConnectionError):
                self._client.send(acm.request(node_ip(random.randrange(60_000, 60_016))))
            self._leave()
        if reply.tid != tid:
            return Outcome.LOST, b""
        return (Outcome.REFUSED, b"") if reply.status else (Outcome.PATH, reply.raw[24:88])

    def _connect(self) -> acm.AcmClient:
        if self._tcp:
            return acm.AcmClient(int((self._folder / "ibacm.port").read_text()))
        return acm.AcmClient(self._folder / "ibacm.sock")

    def _leave(self) -> None:
        if self._client:
            self._client.close()
        self._client = None


def library() -> LookUp:
    request_layout = struct.Struct("=I4x64s72x8x40x")  # struct ibresolve_request
    result_layout = struct.Struct("=iiI36x8x64s72x")  # struct ibresolve_result
    ipv4, from_table, no_status = 2, 1, -1
    lib = ctypes.CDLL(str(BUILD / "client/libibresolve.so"))
    handle, result = ctypes.c_void_p(), ctypes.create_string_buffer(result_layout.size)
    if error := lib.ibresolve_open(ctypes.byref(handle), None):
        raise OSError(error, "ibresolve_open")

    def look_up(node: int) -> Answer:
        request = request_layout.pack(ipv4, socket.inet_aton(node_ip(node)))
        lib.ibresolve_path(handle, request, result)
        error, status, flags, path = result_layout.unpack(result.raw)
        if not error:
            return Outcome.TABLE_PATH if flags & from_table else Outcome.PATH, path
        if status != no_status:
            return Outcome.REFUSED, b""
        is_gone = error in (errno.ECONNREFUSED, errno.ECONNRESET)
        return Outcome.DISCONNECTED if is_gone else Outcome.LOST, b""

    return look_up


def shim() -> LookUp:
    """rdma_getaddrinfo does not say why a route is missing: a lost request shows by its time."""
    layout = struct.Struct("=16x8x32xQQ16x8x")  # struct rdma_addrinfo: the route's length and place
    # A real program is linked with librdmacm. The shim does not bring it along.
    ctypes.CDLL("librdmacm.so.1", ctypes.RTLD_GLOBAL)
    program = ctypes.CDLL(None)
    hints = ctypes.create_string_buffer(struct.pack("=ii", 0, socket.AF_INET), layout.size)

    def look_up(node: int) -> Answer:
        found = ctypes.c_void_p()
        if program.rdma_getaddrinfo(node_ip(node).encode(), b"7471", hints, ctypes.byref(found)):
            raise RuntimeError("rdma_getaddrinfo failed")
        size, route = layout.unpack(ctypes.string_at(found, layout.size))
        path = ctypes.string_at(route, size)[8:] if size else b""
        program.rdma_freeaddrinfo(found)
        return Outcome.PATH if path else Outcome.REFUSED, path

    return look_up


KINDS: dict[str, Callable[[], LookUp]] = {
    "unix": lambda: Raw(tcp=False),
    "tcp": lambda: Raw(tcp=True),
    "passing": lambda: Raw(tcp=False, life=5),
    "library": library,
    "shim": shim,
}


def main(kind: str, journal: str, *numbers: str) -> None:
    stops = []
    signal.signal(signal.SIGTERM, lambda *_: stops.append(True))
    look_up, nodes = KINDS[kind](), [int(number) for number in numbers]
    with open(journal, "wb") as file:
        while not stops:
            for node in random.choices(nodes, k=BURST):
                asked = time.monotonic()
                outcome, path = look_up(node)
                file.write(bytes(Entry(asked, time.monotonic(), node, outcome, digest(path))))
            time.sleep(PAUSE)


if __name__ == "__main__":
    main(*sys.argv[1:])
