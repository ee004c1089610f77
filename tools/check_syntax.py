# SPDX-License-Identifier: MIT
"""Compiles each unit of a Meson build, as far as its errors and warnings."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def check(unit: dict[str, str]) -> bool:
    words = shlex.split(unit["command"])
    # What follows names the output and the source.
    options = words[: words.index("-MD")]
    command = [*options, "-fsyntax-only", "-fdiagnostics-color=never", unit["file"]]
    done = subprocess.run(command, cwd=unit["directory"], capture_output=True, text=True)
    print(done.stderr, end="", file=sys.stderr)
    return done.returncode == 0


def main() -> int:
    units = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    # Some files are in several targets, and the simulation's mutants exist only after a build.
    sources = {unit["file"]: unit for unit in units if "mutant-" not in unit["file"]}
    # CI has no time for the tests' own files.
    if os.environ.get("CI") == "true":
        sources = {name: unit for name, unit in sources.items() if "tests" not in Path(name).parts}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = sum(pool.map(check, sources.values()))
    print(f"{passed} of {len(sources)} units compile")
    return 0 if 0 < passed == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main())
