# SPDX-License-Identifier: MIT
"""For `./dev test rdma-core`, which puts a newer rdma-core than the system's in LD_LIBRARY_PATH."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from lab.rig.paths import BUILD, DAEMON, SHIM

NEWER = Path(os.environ.get("LD_LIBRARY_PATH", "unset"))


@pytest.mark.parametrize(
    "program, library",
    [
        (DAEMON, "libibumad.so.3"),
        (DAEMON, "libibverbs.so.1"),
        (BUILD / "tests/client/addrinfo-probe", "librdmacm.so.1"),
    ],
)
def test_the_lab_runs_with_the_newer_libraries(program, library):
    assert f"=> {NEWER / library} " in subprocess.check_output(["ldd", program], text=True)


def test_a_program_can_bring_its_own_provider():
    def open_provider(preload):
        script = f"import ctypes; ctypes.CDLL('{(NEWER / 'libmlx5.so.1').resolve()}')"
        command = [sys.executable, "-c", script]
        return subprocess.run(command, env={"LD_PRELOAD": preload}, capture_output=True, text=True)

    assert "IBVERBS_PRIVATE" in open_provider("librdmacm.so.1").stderr, "as if the shim linked it"
    with_shim = open_provider(str(SHIM))
    assert (with_shim.returncode, with_shim.stderr) == (0, "")
