# SPDX-License-Identifier: MIT
"""The servers, the lack of one, and the load generator that runs against them."""

import contextlib
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Mapping, NamedTuple, Optional, Sequence

from lab.rig import BUILD, Daemon, Ibacm, Lab, PathRecord
from lab.rig.paths import built
from lab.rig.shell import Shell

from . import peers
from .results import FLOOR, IBACM, NONE, OURS, Series

PROGRAMS = BUILD / "tests/bench"
NODE = 2
CPUS = sorted(os.sched_getaffinity(0))
CLIENT_CPU, SERVER_CPU = CPUS[0], CPUS[-1]

IBACM_CLIENT_LIMIT = 1000  # it uses select()
IBACM_ABORTS = "aborts at about 1,008"


@dataclass(frozen=True)
class Plan:
    """The sizes of one run."""

    nodes: int = 4096
    rounds: int = 9
    slow_rounds: int = 5  # of what needs new servers each time
    launch_rounds: int = 3
    milliseconds: int = 200  # for one server in one round
    some_idle: int = 900
    many_idle: int = 10_000
    arrivals: int = 1024
    job: int = 64
    small_fabric: int = 128
    full_subnet: int = 49_151
    idle_seconds: float = 10
    sa_delay: float = 0.15
    sa_service_time: float = 0.001
    estimates: tuple[int, ...] = (1_000, 10_000, 40_000)
    map_defaults: bool = True  # or else the lab's short intervals
    changing_fabric: int = 512
    map_rounds: int = 2
    largest_fabric: int = 40_000
    sampled_rows: int = 60


class Timing(NamedTuple):
    answers: int
    seconds: float
    median_ns: float
    p99_ns: float
    longest_ns: float

    @property
    def per_second(self) -> float:
        return self.answers / self.seconds

    def add_latency(self, series: Series) -> None:
        series.add(self.median_ns / 1000, self.p99_ns / 1000)


@dataclass
class Contestant:
    name: str
    pid: int
    shell: Shell
    where: str  # a Unix socket, a TCP port, or for the library a runtime folder
    peers: Path

    def load(
        self,
        mode: str,
        *,
        cpu: Optional[int] = None,
        shim: bool = False,
        others: Sequence["Contestant"] = (),
        **numbers: int,
    ) -> Timing:
        """Run bench-load, whose usage text explains `mode` and `numbers`."""
        command = [] if cpu is None else ["taskset", "--cpu-list", str(cpu)]
        command += [str(built(PROGRAMS / "bench-load")), mode]
        command += [f"{name}={number}" for name, number in numbers.items()]
        for server in (self, *others):
            command += [server.shell.env["IBLAB_NODE"], server.where, str(server.peers)]
        return Timing(**json.loads(self.shell.run(command, shim=shim, timeout=300).stdout))

    def pin(self, cpu: int) -> None:
        for thread in os.listdir(f"/proc/{self.pid}/task"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), {cpu})


def cpu_seconds(pid: int) -> float:
    """Of all its threads. The clock's ID is what clock_getcpuclockid(3) would give."""
    return time.clock_gettime(~pid << 3 | 2)


def spawn(lab: Lab, name: str, node: int, *, tcp: bool = False) -> Daemon | Ibacm:
    """With its default settings. ibacm listens on one kind of socket at a time."""
    mode = {"server_mode": "loop" if tcp else "unix"}
    return lab.ibacm(node, mode) if name == IBACM else lab.daemon(node)


@contextlib.contextmanager
def start(lab: Lab, name: str, node: int = NODE, *, tcp: bool = False) -> Iterator[Daemon | Ibacm]:
    with spawn(lab, name, node, tcp=tcp) as server:
        server.wait_for_multicast()
        yield server


@contextlib.contextmanager
def start_all(lab: Lab, name: str, expected: Mapping[int, Path]) -> Iterator[list[Contestant]]:
    """One on each node of `expected`."""
    if name == NONE:
        yield [Contestant(NONE, 0, lab.node(node), "-", file) for node, file in expected.items()]
        return
    with contextlib.ExitStack() as stack:
        servers = []
        for node in expected:
            servers.append(spawn(lab, name, node))
            stack.enter_context(servers[-1])
        for server in servers:
            server.wait_for_multicast()
        yield [contestant(server, file) for server, file in zip(servers, expected.values())]


def contestant(server: Daemon | Ibacm, expected: Path, *, tcp: bool = False) -> Contestant:
    name = IBACM if isinstance(server, Ibacm) else OURS
    where = server.port if tcp else server.socket_path
    return Contestant(name, server.pid, server, str(where), expected)


@contextlib.contextmanager
def floor(lab: Lab, like: Sequence[peers.Peer]) -> Iterator[tuple[Contestant, Contestant]]:
    """The echo server, by its Unix socket and by TCP. Its answers are checked too."""
    empty = PathRecord.from_bytes(bytes(64))
    expected = peers.write(lab, ((ip, empty) for ip, _ in like))
    node = lab.node(NODE)
    path = node.workspace.new_folder("echo") / "socket"
    with node.popen([built(PROGRAMS / "bench-echo"), path], stdout=subprocess.PIPE) as echo:
        try:
            port = echo.stdout.readline().strip()
            yield (
                Contestant(FLOOR, echo.pid, node, str(path), expected),
                Contestant(FLOOR, echo.pid, node, port, expected),
            )
        finally:
            echo.kill()
