# SPDX-License-Identifier: MIT
"""Commands and files in the guest."""

import base64
import re
import shlex
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from .vm import GuestError, VirtualMachine

TIMEOUT = 90.0
T = TypeVar("T")

# A string is a bash script; a sequence is a program and its arguments.
Command = str | Sequence[object]
Environment = Mapping[str, object] | None


def wait_until(condition: Callable[[], T | None], what: str, timeout: float = TIMEOUT) -> T:
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.05)
    return value


@dataclass(frozen=True)
class Result:
    command: str
    status: int | None  # minus the signal that ended it; None while it runs
    stdout: str
    stderr: str

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    def __str__(self) -> str:
        state = "still running" if self.status is None else f"status {self.status}"
        return f"`{self.command}`: {state}\n{self.output[-8000:]}"


class CommandFailed(AssertionError):
    pass


class Job:
    """A program that runs in the guest."""

    def __init__(self, vm: VirtualMachine, command: str, pid: int) -> None:
        self._vm = vm
        self._final: Result | None = None
        self.command = command
        self.pid = pid

    def result(self, wait: float = 0) -> Result:
        """Its state and its output so far."""
        if self._final:
            return self._final
        status = self._vm.call("wait", self.pid, wait, seconds=wait)
        return Result(self.command, status, *self._vm.call("output", self.pid))

    @property
    def running(self) -> bool:
        return not self._final and self._vm.call("wait", self.pid, 0) is None

    @property
    def output(self) -> str:
        return self.result().output

    def wait(self, timeout: float = TIMEOUT, check: bool = True) -> Result:
        result = self.result(timeout)
        if result.status is None:
            raise TimeoutError(f"waited {timeout:g} s for {result}")
        if check and result.status:
            raise CommandFailed(str(result))
        return result

    def wait_for(self, condition: Callable[[], T | None], what: str, timeout: float = TIMEOUT) -> T:
        """Like wait_until, but gives up at once if the job ends, and shows its output."""

        def attempt() -> T | None:
            was_running = self.running
            if (value := condition()) or was_running:
                return value
            raise CommandFailed(f"ended before {what}: {self.result()}")

        try:
            return wait_until(attempt, what, timeout)
        except TimeoutError as error:
            raise TimeoutError(f"{error}: {self.result()}") from None

    def wait_for_output(self, pattern: str, timeout: float = TIMEOUT) -> re.Match[str]:
        return self.wait_for(lambda: re.search(pattern, self.output), repr(pattern), timeout)

    def signal(self, number: int) -> None:
        if not self._final:
            self._vm.call("send_signal", self.pid, int(number))

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)

    def stop(self) -> Result:
        """SIGTERM, and waits for the end."""
        self.signal(signal.SIGTERM)
        return self.wait(check=False)

    def kill(self) -> Result:
        """SIGKILL to the job and its process group."""
        if not self._final:
            self.signal(signal.SIGKILL)
            result = self.result(TIMEOUT)
            if result.status is None:
                raise GuestError(f"SIGKILL does not end {result}")
            self._vm.call("release", self.pid)
            self._final = result
        return self._final


class Node:
    """A view of the guest: its initial namespaces, or those that the process `holder` is in."""

    def __init__(self, vm: VirtualMachine, jobs: list[Job], holder: int | None = None) -> None:
        self._vm = vm
        self._jobs = jobs
        self._enter = ["nsenter", "-t", str(holder), "-m", "-n", "-u"] if holder else []
        self._root = f"/proc/{holder}/root" if holder else ""
        self.namespace_pid = holder or 1  # as in `ip link set ... netns PID`

    def _start(self, command: Command, env: Environment) -> Job:
        argv = ["bash", "-c", command] if isinstance(command, str) else list(map(str, command))
        text = command if isinstance(command, str) else shlex.join(argv)
        variables = {name: str(value) for name, value in (env or {}).items()}
        return Job(self._vm, text, self._vm.call("spawn", self._enter + argv, variables))

    def spawn(self, command: Command, env: Environment = None, keep: bool = False) -> Job:
        """Starts a job that is killed when the test ends, unless the caller is to keep it."""
        job = self._start(command, env)
        if not keep:
            self._jobs.append(job)
        return job

    def run(
        self,
        command: Command,
        env: Environment = None,
        check: bool = True,
        timeout: float = TIMEOUT,
    ) -> Result:
        """Runs a command to its end. With check, any status but 0 raises CommandFailed."""
        job = self._start(command, env)
        try:
            return job.wait(timeout, check)
        finally:
            if self._vm.running:
                job.kill()

    def succeeds(self, command: Command) -> bool:
        return self.run(command, check=False).status == 0

    def wait_until(self, command: Command, timeout: float = TIMEOUT) -> None:
        """Repeats a command until it succeeds."""
        wait_until(lambda: self.succeeds(command), f"`{command}`", timeout)

    def put(self, path: str | Path, data: str | bytes, mode: int | None = None) -> None:
        """Writes a file, in sysfs too, making its folders."""
        raw = data.encode() if isinstance(data, str) else data
        self._vm.call("write", f"{self._root}{path}", base64.b64encode(raw).decode(), mode)

    def get(self, path: str | Path) -> bytes:
        return base64.b64decode(self._vm.call("read", f"{self._root}{path}"))

    def read(self, path: str | Path) -> str:
        """A file's text without the blank space around it."""
        return self.get(path).decode(errors="replace").strip()

    def exists(self, path: str | Path) -> bool:
        return bool(self._vm.call("exists", f"{self._root}{path}"))

    def wait_for_listener(self, server: Job, port: int) -> None:
        """Waits until rdma_cm listens on a port in this node."""

        def listening() -> re.Match[str] | None:
            ids = self.run(["rdma", "resource", "show", "cm_id"]).stdout
            return re.search(rf"state LISTEN .*src-addr \S*:{port}\b", ids)

        server.wait_for(listening, f"a listener on port {port}")
