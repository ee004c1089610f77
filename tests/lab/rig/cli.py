# SPDX-License-Identifier: MIT
"""Running resolve-cli, and insisting on its exit status."""

import json
import subprocess
from pathlib import Path
from typing import Any

from .shell import Shell


def cli(
    place: Shell, *words: str | Path, status: int | tuple[int, ...] = 0, **options: Any
) -> "subprocess.CompletedProcess[str]":
    done = place.run(["resolve-cli", *words], check=False, **options)
    allowed = (status,) if isinstance(status, int) else status
    assert done.returncode in allowed, f"status {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def ask(place: Shell, *words: str | Path, **options: Any) -> Any:
    """Its JSON."""
    return json.loads(cli(place, "--json", *words, **options).stdout)


def query(place: Shell, *words: str | Path, **options: Any) -> Any:
    """The result for one destination."""
    (result,) = ask(place, "query", *words, **options)["results"]
    return result


def status_now(place: Shell, *words: str) -> Any:
    """The status, healthy or not: a stalled SA turns the node unhealthy at no set moment."""
    return ask(place, "status", *words, status=(0, 1))


def requests_waiting(place: Shell) -> int:
    return int(status_now(place)["requests"]["waiting"])
