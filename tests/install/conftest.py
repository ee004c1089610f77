# SPDX-License-Identifier: MIT
"""Today's Debian packages, built once for all tests of a run."""

import pytest

from install.building import build_packages


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    # Less debug information is quicker to make, and leaves the code as it is.
    build_packages(folder, "HEAD", DEB_CXXFLAGS_APPEND="-g1")
    return folder
