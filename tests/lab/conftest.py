# SPDX-License-Identifier: MIT
"""Fixtures for tests on the simulated fabric."""

import contextlib
import functools

import pytest

from lab.rig import Lab, RailSite, Unavailable
from lab.rig.paths import DAEMON

OPEN_LABS = []


@contextlib.contextmanager
def open_lab(*args, **options):
    with Lab(*args, **options) as lab:
        OPEN_LABS.append(lab)
        try:
            yield lab
        finally:
            OPEN_LABS.remove(lab)


@contextlib.contextmanager
def lab_opener():
    with contextlib.ExitStack() as labs:
        yield lambda *args, **options: labs.enter_context(open_lab(*args, **options))


@pytest.fixture(scope="session")
def shared_lab():
    """64 nodes for the whole run. Leave its fabric as it is, and stop the daemons you start."""
    with open_lab(64) as lab:
        yield lab


@pytest.fixture
def new_lab():
    """Starts labs for this test alone. Takes Lab's arguments."""
    with lab_opener() as opener:
        yield opener


@pytest.fixture(scope="module")
def new_module_lab():
    """Starts labs for the fixtures that a file's tests share."""
    with lab_opener() as opener:
        yield opener


@pytest.fixture
def lab(new_lab):
    """Eight nodes for this test alone, two on each leaf."""
    return new_lab()


@pytest.fixture(scope="session", params=[1, 8], ids=["one subnet", "eight subnets"])
def shared_rails(request):
    """Three hosts with eight rails. Leave the fabric as it is, and stop the daemons you start."""
    with lab_opener() as opener:
        yield RailSite(opener, subnets=request.param)


@pytest.fixture
def new_rails(new_lab):
    """Starts sites for this test alone. Takes RailSite's options."""
    return functools.partial(RailSite, new_lab)


@pytest.fixture(scope="session")
def sanitized():
    """Whether the daemon is built with ASan, whose memory is not the product's."""
    return b"__asan_init" in DAEMON.read_bytes()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """Skip what the machine does not allow, and show the labs' logs when a test fails."""
    report = (yield).get_result()
    if call.excinfo and call.excinfo.errisinstance(Unavailable):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1] + 1, f"Skipped: {call.excinfo.value}")
    elif report.failed:
        for lab in OPEN_LABS:
            for name, text in lab.logs().items():
                report.sections.append((f"{lab.folder.name}/{name}", text))
