# SPDX-License-Identifier: MIT
"""What the guest starts from: boot/init, a few drivers, and the skeleton of its root."""

import shutil
import tempfile
import uuid
from pathlib import Path

from .host import tool
from .kernel import Kernel
from .paths import BUILD, SUITE

BOOT_MODULES = ["virtio_pci", "virtio_console", "virtio-rng", "9pnet_virtio", "9p", "overlay"]
HOST_FILES = ["/etc/ld.so.cache", "/etc/os-release", "/etc/services", "/etc/protocols"]
HOST_UNITS = [
    "*.target",
    "*.slice",
    "systemd-journald.service",
    "systemd-journald.socket",
    "systemd-journald-dev-log.socket",
    "sysinit.target.wants/systemd-journald.service",
    "modprobe@.service",
    "ibacm.*",
]


def _copy(source: Path, target: Path, follow: bool = True) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target, follow_symlinks=follow)


def _write_skeleton(root: Path, kernel: Kernel) -> None:
    shutil.copytree(SUITE / "boot/etc", root / "etc")
    (root / "etc/machine-id").write_text(uuid.uuid4().hex + "\n")
    for file in map(Path, [*HOST_FILES, "/etc/libibverbs.d/rxe.driver"]):
        if file.exists():
            _copy(file, root / file.relative_to("/"))
    shutil.copytree("/etc/alternatives", root / "etc/alternatives", symlinks=True)
    kernel.write_compile_flags(BUILD)
    for file in SUITE / "boot/agent.py", SUITE / "boot/reaper", kernel.softib():
        _copy(file, root / "rig" / file.name)
    _copy(Path("/bin/busybox"), root / "rig/busybox")
    units = Path("/usr/lib/systemd/system")
    (root / "rig/units").mkdir()
    for pattern in HOST_UNITS:
        for unit in units.glob(pattern):
            _copy(unit, root / "rig/units" / unit.relative_to(units), follow=False)


def initramfs(kernel: Kernel, mounts: dict[str, Path]) -> bytes:
    """A cpio archive. mounts says where in the guest each 9p tag goes."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for folder in "proc", "new":
            (root / folder).mkdir()
        _copy(SUITE / "boot/init", root / "init")
        _copy(Path("/bin/busybox"), root / "bin/busybox")
        modules = kernel.load_order(*BOOT_MODULES)
        for module in modules:
            _copy(module, root / "modules" / module.name)
        (root / "modules/order").write_text("".join(f"{module.name}\n" for module in modules))
        (root / "shares").write_text("".join(f"{tag} {path}\n" for tag, path in mounts.items()))
        _write_skeleton(root / "skeleton", kernel)
        tool("chmod", "-R", "u+w,go+rX,go-w", root)  # whatever the user's umask
        names = tool("find", ".", "-mindepth", "1", cwd=root)
        return tool("cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", cwd=root, feed=names)
