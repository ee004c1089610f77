# SPDX-License-Identifier: MIT
"""The soak is run by hand, so this keeps its clients in step with the product."""

import sys

import pytest

from lab.rig.paths import REPOSITORY
from soak.client import KINDS
from soak.journal import digest

LOOK_UP_NODE5 = """
import sys
from soak.client import KINDS
from soak.journal import digest
print(digest(KINDS[sys.argv[1]]()(5)[1]))
"""


@pytest.mark.slow  # the sanitizers leave these out: Python cannot load their libraries
@pytest.mark.parametrize("kind", KINDS)
def test_a_soak_client_gets_the_sas_path(lab, kind):
    done = lab.daemon(2).run(
        [sys.executable, "-Bc", LOOK_UP_NODE5, kind],
        env={"PYTHONPATH": str(REPOSITORY / "tests")},
        shim=kind == "shim",
    )
    assert int(done.stdout) == digest(bytes(lab.path(2, 5)))
