# SPDX-License-Identifier: MIT
"""Keeps what is slow to download or build in the user's cache."""

import fcntl
import tempfile
from collections.abc import Callable
from pathlib import Path

from .paths import CACHE


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """A folder that appears whole or not at all, made once even if several runs want it."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (CACHE / name).exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                (Path(scratch) / name).mkdir()
                make(Path(scratch) / name)
                (Path(scratch) / name).rename(CACHE / name)
    return CACHE / name
