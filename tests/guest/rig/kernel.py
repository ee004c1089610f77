# SPDX-License-Identifier: MIT
"""Debian's kernel and softib.ko for it, kept in the user's cache. Nothing is installed."""

import hashlib
import lzma
import os
import re
import shutil
import struct
import tempfile
from functools import cache
from pathlib import Path

from .cache import cached
from .host import tool
from .paths import CACHE, SUITE


def _decompress(bzimage: bytes) -> bytes:
    """The ELF inside a bzImage (x86 boot protocol). Unpacking it under emulation takes seconds."""
    (offset,) = struct.unpack_from("<I", bzimage, 0x248)
    return lzma.LZMADecompressor().decompress(bzimage[(bzimage[0x1F1] + 1) * 512 + offset :])


class Kernel:
    def __init__(self, release: str) -> None:
        self.release = release
        self._root = cached(f"linux-{release}", self._download)
        self.image = self._root / "vmlinux"
        self.modules = self._root / "lib/modules"

    def _download(self, root: Path) -> None:
        release = self.release
        packages = [
            f"linux-image-{release}",
            f"linux-headers-{release}",
            f"linux-headers-{release.removesuffix('-amd64')}-common",
            f"linux-kbuild-{'.'.join(release.split('.')[:2])}",
        ]
        tool("apt-get", "-qq", "download", *packages, cwd=root)
        for package in list(root.glob("*.deb")):
            tool("dpkg", "-x", package, root)
            package.unlink()
        makefile = root / f"usr/src/linux-headers-{release}/Makefile"
        final = CACHE / root.name
        makefile.write_text(makefile.read_text().replace(" /usr/src", f" {final}/usr/src"))
        tool("depmod", "-b", root, release)
        bzimage = root / f"boot/vmlinuz-{release}"
        (root / "vmlinux").write_bytes(_decompress(bzimage.read_bytes()))

    def load_order(self, *names: str) -> list[Path]:
        """The files of these modules, each after those it needs."""
        where = ["-d", str(self._root), "-S", self.release, "-C", os.devnull]
        plan = tool("modprobe", *where, "--show-depends", "-a", *names).decode()
        return [Path(file) for file in dict.fromkeys(re.findall(r"insmod (.*\.ko)", plan))]

    def write_compile_flags(self, build: Path) -> None:
        """Tells clangd how softib is compiled. `.clangd` names the folder."""
        own = self._root / f"usr/src/linux-headers-{self.release}"
        common = own.with_name(own.name.removesuffix("-amd64") + "-common")
        flags = ["-xc", "-std=gnu11", "-nostdinc", "-D__KERNEL__", "-DMODULE", "-DCC_USING_FENTRY"]
        flags += ['-DKBUILD_MODNAME="softib"', "-Wno-pointer-sign", "-O2"]
        for uapi in ("", "/uapi"):
            flags += [f"-I{common}/arch/x86/include{uapi}", f"-I{common}/include{uapi}"]
            flags += [f"-I{own}/arch/x86/include/generated{uapi}"]
        flags += [f"-I{own}/include", f"-I{own}/include/generated/uapi"]
        for header in ("compiler-version.h", "kconfig.h", "compiler_types.h"):
            flags += ["-include", f"{common}/include/linux/{header}"]
        (build / "softib").mkdir(exist_ok=True)
        (build / "softib/compile_flags.txt").write_text("\n".join(flags) + "\n")

    def softib(self) -> Path:
        folder = SUITE / "softib"
        sources = sorted([folder / "Kbuild", *folder.glob("*.[ch]")])
        digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()

        def build(target: Path) -> None:
            headers = self._root / f"usr/src/linux-headers-{self.release}"
            lean = ["CONFIG_DEBUG_INFO=", "CONFIG_DEBUG_INFO_BTF_MODULES="]
            with tempfile.TemporaryDirectory() as objects:
                for source in sources:
                    shutil.copy(source, objects)
                tool("make", f"-j{os.cpu_count()}", "-C", headers, f"M={objects}", *lean, "modules")
                shutil.copy(f"{objects}/softib.ko", target)

        return cached(f"softib-{self.release}-{digest[:16]}", build) / "softib.ko"


@cache
def current_kernel() -> Kernel:
    depends = tool("apt-cache", "depends", "linux-image-amd64").decode()
    found = re.search(r"Depends: linux-image-(\S+)", depends)
    if not found:
        raise RuntimeError("apt does not know linux-image-amd64: run apt-get update")
    return Kernel(found[1])
