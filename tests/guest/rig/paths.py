# SPDX-License-Identifier: MIT
"""Where things are on the host. The guest sees REPOSITORY and BUILD at the same paths."""

import os
from pathlib import Path

SUITE = Path(__file__).resolve().parents[1]
REPOSITORY = SUITE.parents[1]
BUILD = Path(os.environ.get("IBRESOLVED_BUILD") or REPOSITORY / "build").resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ibresolved/guest"


def probe(name: str) -> Path:
    """A built program from probes/."""
    path = BUILD / "tests/guest" / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: build first, or set IBRESOLVED_BUILD")
    return path
