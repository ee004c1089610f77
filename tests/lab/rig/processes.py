# SPDX-License-Identifier: MIT
"""A lab's scratch folder and processes, none of which outlive it."""

import contextlib
import ctypes
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Optional, Sequence, TypeVar, Union

from .paths import SEARCH_PATH
from .waiting import PATIENCE, wait_until

T = TypeVar("T")
Command = Sequence[Union[str, int, Path]]

# Its input ends when the Python process does, however that dies.
JANITOR = 'read -r _; kill -s KILL -- "-$1"; rm -rf "$2" || { sleep 1; rm -rf "$2"; }'


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Workspace:
    """Everything runs in one process group, which a janitor outside it kills at the end."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="iblab-"))
        self.folder.chmod(0o755)  # tests run clients as other users too
        self._leader = subprocess.Popen(["sleep", "infinity"], process_group=0)
        self._janitor = subprocess.Popen(
            ["sh", "-c", JANITOR, "janitor", str(self._leader.pid), self.folder],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._children: list[subprocess.Popen[Any]] = [self._leader]

    def new_folder(self, stem: str) -> Path:
        names = (f"{stem}.{n}" if n else stem for n in itertools.count())
        folder = next(self.folder / name for name in names if not (self.folder / name).exists())
        folder.mkdir()
        return folder

    def popen(self, command: Command, env: Mapping[str, str], **options: Any) -> Any:
        """subprocess.Popen, in text mode and without input unless the options say otherwise."""
        if not shutil.which(str(command[0]), path=env.get("PATH", SEARCH_PATH)):
            raise FileNotFoundError(f"{command[0]} is not installed or not built")
        defaults: dict[str, Any] = {"stdin": subprocess.DEVNULL, "text": True}
        child = subprocess.Popen(
            [str(word) for word in command],
            env={"PATH": SEARCH_PATH, **env},
            process_group=self._leader.pid,
            **(defaults | options),
        )
        self._children = [old for old in self._children if old.returncode is None] + [child]
        return child

    def close(self) -> None:
        self._janitor.communicate()
        for child in self._children:
            child.kill()  # one may have left the group
            child.wait()


class Service:
    """A long-running program, with its output in a log file."""

    def __init__(
        self, workspace: Workspace, log_file: Path, command: Command, env: Mapping[str, str]
    ) -> None:
        self.log_file = log_file
        self.argv = list(command)
        self._workspace = workspace
        self._env = dict(env)
        self._log_start = 0
        self._frozen = False
        self.process: subprocess.Popen[str]

    def start(self, **options: Any) -> None:
        with self.log_file.open("ab") as log:
            self._log_start, self._frozen = log.tell(), False
            self.process = self._workspace.popen(
                self.argv, self._env, stdout=log, stderr=log, cwd=self.log_file.parent, **options
            )

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    @property
    def responsive(self) -> bool:
        return self.running and not self._frozen

    @property
    def log(self) -> str:
        """What it has written since it last started."""
        return self.log_file.read_bytes()[self._log_start :].decode(errors="replace")

    def wait_until(
        self, condition: Callable[[], Optional[T]], what: str, timeout: float = PATIENCE
    ) -> T:
        """Like wait_until, but gives up at once, showing the log, if the program ends."""

        def check() -> Optional[T]:
            ended = not self.running
            result = condition()
            if ended and not result:
                raise RuntimeError(
                    f"{self.log_file.stem} ended with status {self.process.returncode} "
                    f"before {what}:\n{self.log[-4000:]}"
                )
            return result

        return wait_until(check, what, timeout)

    def wait_for_log(self, text: str, timeout: float = PATIENCE) -> None:
        self.wait_until(lambda: text in self.log, f"{text!r} in {self.log_file.name}", timeout)

    def signal(self, number: int) -> None:
        self.process.send_signal(number)

    def stop(self) -> int:
        """Send SIGTERM, and return the exit status."""
        self.signal(signal.SIGTERM)
        self.thaw()
        wait_until(lambda: not self.running, f"{self.log_file.stem} to exit")
        return self.process.returncode

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def freeze(self) -> None:
        """Send SIGSTOP, and wait until all its threads have stopped."""
        self._frozen = True
        self.signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def thaw(self) -> None:
        """Send SIGCONT to its main thread, if it is frozen.

        OpenSM catches that signal, and logs an error if it interrupts the thread that reads MADs.
        In a program that is exiting, it can cancel the stop that LeakSanitizer waits for.
        """
        if self._frozen and self.running:
            ctypes.CDLL(None).tgkill(self.pid, self.pid, signal.SIGCONT)
        self._frozen = False

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        self.freeze()
        try:
            yield
        finally:
            self.thaw()
