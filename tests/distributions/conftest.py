# SPDX-License-Identifier: MIT
import os
import shutil

import pytest

from distributions.roots import Root


@pytest.fixture
def new_root(tmp_path):
    """Makes one root, from a Debian version and packages, and removes it after the test."""
    if os.geteuid() != 0:
        pytest.skip("making a root needs root")
    yield lambda version, packages: Root(tmp_path / "root", version, packages.split())
    shutil.rmtree(tmp_path / "root", ignore_errors=True)
