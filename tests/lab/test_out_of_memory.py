# SPDX-License-Identifier: MIT
"""The daemon and ibresolved-map say in words that memory ran out, and name the file."""

import re
import resource
import subprocess
from pathlib import Path

import pytest

from lab.rig.cli import cli
from lab.rig.paths import DAEMON, built

MIB = 1 << 20
# This limits only the memory that can be written, so the size of the libraries does not matter.
LITTLE_MEMORY = ["prlimit", f"--data={12 * MIB}"]

# ASan cannot start under a memory limit, and the slow suite never runs with it.
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def large_hosts_file(tmp_path_factory):
    """It takes about 100 MiB, but the reading ends long before that."""
    file = tmp_path_factory.mktemp("memory") / "hosts"
    file.write_text("a fe80::1\n" * 1_500_000)
    return file


def test_a_check_names_the_file(large_hosts_file, tmp_path):
    config = tmp_path / "ibresolved.yaml"
    config.write_text(f"addresses:\n  hosts_file: {large_hosts_file}\n")
    command = [*LITTLE_MEMORY, built(DAEMON), "--check-config", "--config", config]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 78
    assert done.stderr == f"ibresolved: {large_hosts_file}: out of memory while reading it\n"


def test_a_reload_keeps_the_old_settings_and_names_the_file(shared_lab, large_hosts_file):
    with shared_lab.daemon(2) as daemon:
        cli(daemon, "query", "node8")
        status = Path(f"/proc/{daemon.pid}/status").read_text()
        used = int(re.search(r"VmData:\s*(\d+)", status)[1]) << 10
        stack, _ = resource.prlimit(daemon.pid, resource.RLIMIT_STACK)
        limit = used + max(stack, 0) + 16 * MIB  # the reading's thread needs a stack
        resource.prlimit(daemon.pid, resource.RLIMIT_DATA, (limit, resource.RLIM_INFINITY))
        daemon.configure({"addresses": {"hosts_file": str(large_hosts_file)}})
        said = cli(daemon, "--timeout", "60", "reload", status=1).stderr
        assert f"old settings stay: {large_hosts_file}: out of memory while reading it" in said
        assert daemon.connect().path("node9") == shared_lab.path(2, 9)


def test_the_map_tool_names_the_file(shared_lab, tmp_path):
    file = tmp_path / "map"
    with file.open("wb") as sparse:
        sparse.truncate(15 * MIB)
    done = shared_lab.node(2).run([*LITTLE_MEMORY, "ibresolved-map", "show", file], check=False)
    assert done.returncode == 1
    assert done.stderr == f"ibresolved-map: {file}: out of memory while reading it\n"
