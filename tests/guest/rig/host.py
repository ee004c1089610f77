# SPDX-License-Identifier: MIT
"""Runs the host's tools."""

import os
import subprocess
from pathlib import Path


def tool(*argv: str | Path, cwd: Path | None = None, feed: bytes = b"") -> bytes:
    """Returns the standard output; a failure carries the tool's own words."""
    env = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", "LC_ALL": "C"}
    done = subprocess.run(argv, cwd=cwd, env=env, input=feed, capture_output=True, timeout=600)
    if done.returncode:
        command = " ".join(map(str, argv))
        raise RuntimeError(f"{command} failed:\n{done.stderr.decode(errors='replace')}")
    return done.stdout
