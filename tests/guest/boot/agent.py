# SPDX-License-Identifier: MIT
"""Runs in the guest: answers the host's requests, a line of JSON each, on a virtio port."""

import binascii
import json
import os
import select
import signal
import time

ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/rig/applets",
    "HOME": "/root",
    "SYSTEMD_PAGER": "",
}
OUTPUT = "/rig/output"


class Agent:
    """Each public method is a request. A job is known by its process ID."""

    def __init__(self) -> None:
        self._statuses: dict[int, int] = {}
        self._outputs: dict[int, list[int]] = {}

    def spawn(self, argv: list[str], env: dict[str, str]) -> int:
        # Unlike pipes, files neither fill up nor stay open in a job's children.
        out, err = (os.open(OUTPUT, os.O_TMPFILE | os.O_RDWR | os.O_APPEND) for _ in range(2))
        pid = os.posix_spawnp(
            argv[0],
            argv,
            ENVIRONMENT | env,
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_DUP2, out, 1),
                (os.POSIX_SPAWN_DUP2, err, 2),
            ],
            setsid=True,
            setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],  # which Python ignores
        )
        self._outputs[pid] = [out, err]
        return pid

    def wait(self, pid: int, seconds: float) -> int | None:
        if pid not in self._statuses:
            ended = os.pidfd_open(pid)
            if select.select([ended], [], [], seconds)[0]:
                self._statuses[pid] = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            os.close(ended)
        return self._statuses.get(pid)

    def output(self, pid: int) -> list[str]:
        return [
            os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace")
            for fd in self._outputs[pid]
        ]

    def send_signal(self, pid: int, number: int) -> None:
        if pid not in self._statuses:
            os.kill(pid, number)

    def release(self, pid: int) -> None:
        """Forgets a job that has ended, and kills what it left in its process group."""
        try:
            os.killpg(pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        del self._statuses[pid]
        for fd in self._outputs.pop(pid):
            os.close(fd)

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def read(self, path: str) -> str:
        with open(path, "rb") as file:
            return binascii.b2a_base64(file.read()).decode()

    def write(self, path: str, data: str, mode: int | None) -> None:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(binascii.a2b_base64(data))
        if mode is not None:
            os.chmod(path, mode)


def open_port() -> int:
    while True:
        for name in os.listdir("/dev"):
            if name.startswith("vport"):
                return os.open(f"/dev/{name}", os.O_RDWR)
        time.sleep(0.02)


def main() -> None:
    os.environ.update(ENVIRONMENT)
    os.makedirs(OUTPUT)
    agent, port = Agent(), open_port()
    with open(port, "rb") as requests, open(port, "wb", closefd=False) as replies:
        replies.write(b'{"value": "ready"}\n')
        replies.flush()
        for line in requests:
            name, *arguments = json.loads(line)
            try:
                reply = {"value": getattr(agent, name)(*arguments)}
            except OSError as error:
                reply = {"error": [error.errno, error.strerror, error.filename]}
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()


if __name__ == "__main__":
    main()
