# SPDX-License-Identifier: MIT
"""A client of lab-relay's socket (see ../standin/protocol.h)."""

import socket
import threading
from pathlib import Path

from .waiting import PATIENCE


class Relay:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._socket = self._connect()
        self._replies = self._socket.makefile("rb")
        self._lock = threading.Lock()

    def command(self, *words: object) -> str:
        """Run a command and return its reply. A refusal raises OSError."""
        with self._lock:
            self._socket.sendall(_line(words))
            return _result(self._replies.readline())

    def open(self, *words: object) -> tuple[socket.socket, str]:
        """Run a command that takes over its connection."""
        connection = self._connect()
        connection.sendall(_line(words))
        with connection.makefile("rb", buffering=0) as unbuffered:
            return connection, _result(unbuffered.readline())

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def _connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(self.path))
        connection.settimeout(PATIENCE)
        return connection


def _line(words: tuple[object, ...]) -> bytes:
    return " ".join(str(int(w) if isinstance(w, int) else w) for w in words).encode() + b"\n"


def _result(line: bytes) -> str:
    verdict, _, rest = line.decode().strip().partition(" ")
    if verdict == "ok":
        return rest
    if not verdict:
        raise ConnectionError("lab-relay has gone")
    number, _, text = rest.partition(" ")
    raise OSError(int(number), text)
