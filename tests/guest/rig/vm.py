# SPDX-License-Identifier: MIT
"""One QEMU process: its console, and the channel to the agent inside."""

import json
import os
import socket
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any

from .initramfs import initramfs
from .kernel import current_kernel
from .paths import BUILD, REPOSITORY

BOOT_SECONDS = 300
REPLY_SECONDS = 120

KERNEL_ARGUMENTS = [
    *("console=ttyS0", "loglevel=5", "panic=-1", "oops=panic"),
    # An emulated processor that the host keeps waiting must not be taken for a broken one.
    *("no_timer_check", "tsc=reliable", "nowatchdog", "rcupdate.rcu_cpu_stall_timeout=120"),
    # Time that buys nothing here
    *("mitigations=off", "cryptomgr.notests", "init_on_alloc=0", "rcupdate.rcu_expedited=1"),
]
PLAIN_INIT = "-- /rig/reaper"
SYSTEMD_INIT = "-- /usr/lib/systemd/systemd --unit=agent.service --show-status=no"


class GuestError(Exception):
    """The guest died or hung, or its kernel complained."""


def _share(tag: str, folder: Path) -> list[str]:
    path = str(folder).replace(",", ",,")
    options = "security_model=none,readonly=on,multidevs=remap"
    return ["-virtfs", f"local,path={path},mount_tag={tag},{options}"]


class VirtualMachine:
    """Its files have no names, and QEMU dies with this process, so nothing can be left behind."""

    def __init__(self, systemd: bool) -> None:
        kernel = current_kernel()
        mounts = {"modules": Path("/usr/lib/modules"), "repository": REPOSITORY}
        if BUILD.exists() and not BUILD.is_relative_to(REPOSITORY):
            mounts["build"] = BUILD
        shares = mounts | {"modules": kernel.modules, "usr": Path("/usr")}
        arguments = [*KERNEL_ARGUMENTS, SYSTEMD_INIT if systemd else PLAIN_INIT]

        self._lock = threading.Lock()
        self._console = tempfile.TemporaryFile()
        self._channel, far_end = socket.socketpair()
        self._replies = self._channel.makefile("rb")
        with far_end, tempfile.TemporaryFile() as initrd:
            initrd.write(initramfs(kernel, mounts))
            initrd.flush()
            self._qemu = subprocess.Popen(
                [
                    *("setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64"),
                    *("-accel", "tcg", "-smp", "2", "-m", "1024", "-no-reboot"),
                    *("-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio"),
                    *("-kernel", str(kernel.image), "-initrd", f"/dev/fd/{initrd.fileno()}"),
                    *("-append", " ".join(arguments)),
                    *("-chardev", f"socket,id=agent,fd={far_end.fileno()}"),
                    *("-device", "virtio-serial-pci,max_ports=2"),
                    *("-device", "virtserialport,chardev=agent"),
                    *("-device", "virtio-rng-pci"),
                    *(word for tag, folder in shares.items() for word in _share(tag, folder)),
                ],
                stdin=subprocess.DEVNULL,
                stdout=self._console,
                stderr=subprocess.STDOUT,
                pass_fds=[initrd.fileno(), far_end.fileno()],
            )
        self._exchange(b"", BOOT_SECONDS)

    @property
    def running(self) -> bool:
        return self._qemu.poll() is None

    def console(self) -> str:
        fd = self._console.fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace").replace("\r", "")

    def call(self, *request: object, seconds: float = 0) -> Any:
        """Calls a method of the agent, which may itself wait for so many seconds."""
        return self._exchange(json.dumps(request).encode() + b"\n", seconds + REPLY_SECONDS)

    def _exchange(self, request: bytes, seconds: float) -> Any:
        with self._lock:
            try:
                self._channel.settimeout(seconds)
                self._channel.sendall(request)
                reply = json.loads(self._replies.readline())
            except BaseException as error:
                self._kill()  # a late reply would be taken for the next one
                if not isinstance(error, (OSError, ValueError)):
                    raise
                what = "hangs" if isinstance(error, TimeoutError) else "has stopped"
                raise GuestError(f"the guest {what}; console:\n{self.console()[-8000:]}") from None
        if "error" in reply:
            raise OSError(*reply["error"])
        return reply["value"]

    def _kill(self) -> None:
        self._qemu.kill()
        self._qemu.wait()

    def close(self) -> None:
        self._kill()
        self._replies.close()
        self._channel.close()
        self._console.close()
