# SPDX-License-Identifier: MIT
"""What a contributor gets from `./dev configure` in a new checkout."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from guest.rig.kernel import current_kernel
from lab.rig.paths import REPOSITORY

FILES = subprocess.run(
    ["git", "ls-files"], cwd=REPOSITORY, check=True, capture_output=True, text=True
).stdout.splitlines()
CODE = [Path(name) for name in FILES if name.endswith((".c", ".h", ".cpp", ".hpp"))]


def samples():
    """From each folder a header, since clangd has to guess a header's flags, or else a source."""
    chosen = {}
    for file in sorted(CODE, key=lambda file: not file.suffix.startswith(".h")):
        chosen.setdefault(file.parent, file)
    return [str(file) for folder, file in chosen.items() if "released" not in folder.parts]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    for name in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, folder / name)
    outside_ci = {name: value for name, value in os.environ.items() if name != "CI"}
    subprocess.run(["./dev", "configure"], cwd=folder, env=outside_ci, check=True)
    current_kernel().write_compile_flags(folder / "build")
    return folder


def test_each_source_is_compiled_by_itself(checkout):
    commands = json.loads((checkout / "build/compile_commands.json").read_text())
    compiled = {(Path(each["directory"]) / each["file"]).resolve() for each in commands}
    sources = [file for file in CODE if file.suffix in (".c", ".cpp")]
    missing = [file for file in sources if (checkout / file).resolve() not in compiled]
    assert {str(file.parent) for file in missing} == {"tests/guest/softib"}


@pytest.mark.parametrize("file", samples())
def test_clangd_understands_the_folder(checkout, file):
    # With one line to check, it only parses the file and does not try every editor feature on it.
    command = ["clangd", f"--check={file}", "--check-lines=1", "--clang-tidy=false", "--log=error"]
    done = subprocess.run(command, cwd=checkout, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
