# SPDX-License-Identifier: MIT
"""A fresh Debian system in a folder."""

import shutil
import subprocess
from pathlib import Path
from typing import Mapping, Optional, Sequence

SUITES = {11: "bullseye", 12: "bookworm", 13: "trixie"}

# The lab makes user namespaces, which the kernel refuses after a mere chroot.
ENTER = """
root=$1 script=$2
shift 2
mount --bind "$root" "$root"
cd "$root"
mount --rbind /dev dev
mount --rbind /sys sys
mount -t proc none proc
mount -t tmpfs -o mode=755 none run
for folder; do
    mkdir -p "./$folder"
    mount --bind "$folder" "./$folder"
done
pivot_root . mnt
umount --lazy /mnt
exec sh -exc "$script"
"""


class Root:
    def __init__(self, folder: Path, version: int, packages: Sequence[str]) -> None:
        self.folder = folder
        options = ["--quiet", "--variant=minbase", "--include=" + ",".join(packages)]
        subprocess.run(["mmdebstrap", *options, SUITES[version], folder], check=True)
        shutil.copy("/etc/hosts", folder / "etc")
        # As in a container image, installing a package starts no service.
        self.write("usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n").chmod(0o755)

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def run(
        self,
        script: str,
        *,
        shared: Sequence[Path] = (),
        env: Optional[Mapping[str, str]] = None,
        network: bool = False,
    ) -> str:
        """Returns the script's output. What it starts ends with it. It also sees `shared`."""
        kinds = ["--mount", "--pid", "--kill-child"] + ["--net"] * (not network)
        setup = ENTER if network else "ip link set lo up" + ENTER
        done = subprocess.run(
            ["unshare", *kinds, "sh", "-ec", setup, "enter", self.folder, script, *shared],
            env={
                "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
                **(env or {}),
            },
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            raise RuntimeError(
                f"status {done.returncode}:\n{done.stdout[-9000:]}{done.stderr[-9000:]}"
            )
        return done.stdout
