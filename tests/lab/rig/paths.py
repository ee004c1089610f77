# SPDX-License-Identifier: MIT
"""Where the built programs are."""

import os
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("IBRESOLVED_BUILD", REPOSITORY / "build")).resolve()

DAEMON = BUILD / "daemon/ibresolved"
CLI = BUILD / "client/cli/resolve-cli"
MAP_TOOL = BUILD / "map/ibresolved-map"
SHIM = BUILD / "client/libibresolve-preload.so"
RELAY = BUILD / "tests/lab/lab-relay"
STANDIN = BUILD / "tests/lab/liblab-standin.so"

# An ordinary user's PATH lacks sbin, where Debian keeps opensm, ibacm and saquery.
SEARCH_PATH = os.pathsep.join(
    [
        str(CLI.parent),
        str(MAP_TOOL.parent),
        os.environ.get("PATH", os.defpath),
        "/usr/sbin",
        "/sbin",
    ]
)


def built(path: Path) -> Path:
    if not path.exists():
        raise FileNotFoundError(f"{path} is not built; run ./dev build, or set IBRESOLVED_BUILD")
    return path
