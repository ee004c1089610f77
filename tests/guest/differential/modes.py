# SPDX-License-Identifier: MIT
"""The ways to deploy the daemon, and the differences from no daemon that each may make."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from guest.rig import BUILD, SHIM, Job, start_ibresolved

from .programs import Variables
from .sites import Stage

CLI = BUILD / "client/cli/resolve-cli"


class Difference(Enum):
    """What stock librdmacm forces on any daemon that answers it."""

    # rdma_getaddrinfo puts an AF_IB entry first. A program that takes it and leaves out its
    # ai_connect is rejected by the peer.
    AF_IB_FIRST = "AF_IB first"
    # librdmacm keeps its connection, and writes to it without MSG_NOSIGNAL.
    SIGPIPE_AFTER_STOP = "SIGPIPE after an outright stop"


@dataclass(frozen=True)
class Mode:
    name: str
    daemon_settings: str = ""
    variables: Variables = field(default_factory=dict)
    allowed: tuple[Difference, ...] = ()


STOCK = Mode("default", allowed=(Difference.AF_IB_FIRST, Difference.SIGPIPE_AFTER_STOP))
SHIMMED = Mode("shim", variables=SHIM)
MODES = [STOCK, SHIMMED, Mode("kernel-only", daemon_settings="server.librdmacm: false\n")]


@dataclass(frozen=True)
class Answers:
    """How many paths the daemon has handed out, by who asked."""

    kernel: int
    programs: int

    def __sub__(self, earlier: "Answers") -> "Answers":
        return Answers(self.kernel - earlier.kernel, self.programs - earlier.programs)


def _status(stage: Stage) -> Any:
    return json.loads(stage.fabric.guest.run([CLI, "status", "--json"], check=False).stdout)


def answers(stage: Stage) -> Answers:
    status = _status(stage)
    kernel = status["kernel"]["answered"]
    return Answers(kernel, status["requests"]["outcomes"]["success"] - kernel)


@contextmanager
def daemon(stage: Stage, mode: Mode) -> Iterator[Job]:
    """A new daemon with an empty cache, which knows whether each SA has QoS on."""
    guest = stage.fabric.guest

    def knows_qos() -> bool:
        ports = _status(stage)["ports"]
        known = [port for port in ports if port["sa"]["supports_qos"] is not None]
        return len(known) == len(stage.fabric.ports)

    job = start_ibresolved(guest, stage.site.daemon_settings + mode.daemon_settings)
    job.wait_for(knows_qos, "the SA's capabilities")
    guest.run([CLI, "flush"])
    yield job
    ended = job.stop()
    assert ended.status == 0, ended
    guest.run(["rm", "-rf", "/run/ibresolved"])
