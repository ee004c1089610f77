# SPDX-License-Identifier: MIT
"""Drives this folder's C probes in the lab, and packs the structures that they take."""

import contextlib
import json
import select
import socket
import struct
import subprocess
from typing import Any, Callable, Iterator, Optional

from lab.rig import BUILD, PathRecord
from lab.rig.paths import built
from lab.rig.shell import Shell
from lab.rig.waiting import PATIENCE

AF_IB = 27


@contextlib.contextmanager
def probe(place: Shell, name: str, *args: str, **options: Any) -> Iterator[Callable[..., Any]]:
    """Yields a function that sends its keyword arguments as a command, and returns the answer."""
    command = [str(built(BUILD / "tests/client" / f"{name}-probe")), *args]
    options["env"] = {"IBRESOLVE_TIMEOUT_MS": "30000", **options.get("env", {})}

    def ask(**words: object) -> Any:
        line = " ".join(f"{k}={v.hex() if isinstance(v, bytes) else v}" for k, v in words.items())
        print(line, file=child.stdin, flush=True)
        if not select.select([child.stdout], [], [], PATIENCE)[0]:
            raise TimeoutError(f"no answer to {line}")
        return json.loads(child.stdout.readline())

    with place.popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as child:
        try:
            yield ask
            child.stdin.close()
            if child.wait(PATIENCE) != 0:
                raise RuntimeError(f"{name}-probe ended with status {child.returncode}")
        finally:
            child.kill()


def _ipv6(text: str) -> bytes:
    return socket.inet_pton(socket.AF_INET6, text)


def sockaddr(ip: str, port: int = 0) -> bytes:
    if ":" in ip:
        return struct.pack("=H", socket.AF_INET6) + struct.pack(">H4x16s4x", port, _ipv6(ip))
    return struct.pack("=H", socket.AF_INET) + struct.pack(">H4s8x", port, socket.inet_aton(ip))


def sockaddr_ib(gid: str, port: int = 0, pkey: int = 0xFFFF) -> bytes:
    service = 0x0106_0000 + port
    return struct.pack("=H", AF_IB) + struct.pack(">H4x16sQq8x", pkey, _ipv6(gid), service, -1)


def path_of(entry: Any) -> Optional[PathRecord]:
    """Of an entry of addrinfo-probe, or of its answer to call=resolve_route."""
    route = entry.get("route")
    return PathRecord.from_bytes(bytes.fromhex(route)[8:]) if route else None


def hint(dgid: str = "::", dlid: int = 0, pkey: int = 0, service_id: int = 0) -> bytes:
    """An ibv_path_record."""
    return struct.pack(">Q16s16xH8xH12x", service_id, _ipv6(dgid), dlid, pkey)
