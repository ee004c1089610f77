# SPDX-License-Identifier: MIT
"""Running resolve-cli, and insisting on its exit status."""

import json
import subprocess
from pathlib import Path
from typing import Any

from .shell import Shell


def cli(
    place: Shell, *words: str | Path, status: int = 0, **options: Any
) -> "subprocess.CompletedProcess[str]":
    done = place.run(["resolve-cli", *words], check=False, **options)
    assert done.returncode == status, f"status {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def ask(place: Shell, *words: str | Path, **options: Any) -> Any:
    """Its JSON."""
    return json.loads(cli(place, "--json", *words, **options).stdout)


def query(place: Shell, *words: str | Path, **options: Any) -> Any:
    """The result for one destination."""
    (result,) = ask(place, "query", *words, **options)["results"]
    return result
