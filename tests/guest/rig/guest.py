# SPDX-License-Identifier: MIT
"""A booted guest with the RDMA stack loaded."""

import re
from pathlib import Path

from .host import tool
from .node import Job, Node
from .vm import GuestError, VirtualMachine

MODULES = ["ib_umad", "ib_uverbs", "rdma_ucm", "ib_ipoib"]
COMPLAINT = re.compile(
    r"WARNING:|BUG:|kernel BUG|Oops|Call Trace:|Kernel panic|blocked for more than|detected stall"
)
OWN_RUN = "mount -t tmpfs -o mode=755 run /run &&"
NEW_NAMESPACES = """
mount -t sysfs sys /sys &&
echo "$0" >/proc/sys/kernel/hostname && ip link set lo up && echo ready && exec sleep infinity
"""


class Guest(Node):
    """As a Node it is the initial namespaces, with the host name "node"."""

    def __init__(self, systemd: bool = False) -> None:
        super().__init__(VirtualMachine(systemd), [])
        self._console_checked = 0
        try:
            self.run(["modprobe", "-a", *MODULES])
        except BaseException:
            self.close()
            raise

    @property
    def running(self) -> bool:
        return self._vm.running

    def close(self) -> None:
        self._vm.close()

    def console(self) -> str:
        return self._vm.console()

    def new_node(self, name: str, keep: bool = False) -> Node:
        """Another machine, as far as programs can tell: its own network, /run and host name."""
        return self._unshare(name, OWN_RUN + NEW_NAMESPACES, keep)

    def new_container(self, name: str) -> Node:
        """Like a node, but it sees our /run, and so the daemon's sockets and port files."""
        return self._unshare(name, NEW_NAMESPACES, keep=False)

    def _unshare(self, name: str, script: str, keep: bool) -> Node:
        holder = self.spawn(["unshare", "-m", "-n", "-u", "sh", "-c", script, name], keep=keep)
        holder.wait_for_output("ready")
        return Node(self._vm, self._jobs, holder.pid)

    def install(self, tree: Path) -> None:
        """Lays a host folder, such as the DESTDIR of `meson install`, over the guest's root."""
        self.put("/rig/tree.tar", tool("tar", "-c", "--owner=0", "--group=0", "-C", tree, "."))
        keep_folders = ["--keep-directory-symlink", "--no-overwrite-dir"]
        self.run(["tar", "-x", *keep_folders, "-C", "/", "-f", "/rig/tree.tar"])
        if self.exists("/run/systemd/system"):
            self.run(["systemctl", "daemon-reload"])

    def kill_jobs(self) -> list[Job]:
        """Kills what the test has spawned, the newest first, and returns it."""
        jobs = self._jobs[:]
        self._jobs.clear()
        for job in reversed(jobs):
            job.kill()
        return jobs

    def check_kernel(self) -> None:
        """Raises if the kernel has complained since the last check."""
        news = self.console()[self._console_checked :]
        self._console_checked += len(news)
        if COMPLAINT.search(news):
            raise GuestError(f"the guest's kernel complained:\n{news}")
