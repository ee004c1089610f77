# SPDX-License-Identifier: MIT
"""Builds the Debian packages of a commit."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from lab.rig.paths import REPOSITORY


def run(*command: object, **options: Any) -> str:
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return str(result.stdout)


def version() -> str:
    return str(re.findall(r"version: '(.*)'", (REPOSITORY / "meson.build").read_text())[0])


def build_packages(folder: Path, commit: str, **variables: str) -> None:
    """Removes the source afterwards, so that nothing installed can depend on it."""
    source = folder / "source"
    run("git", "clone", REPOSITORY, source)
    run("git", "checkout", commit, cwd=source)
    run("dpkg-buildpackage", "--build=binary", "--no-sign", cwd=source, env=os.environ | variables)
    shutil.rmtree(source)
