# SPDX-License-Identifier: MIT
"""
Fixtures. A boot is shared by all tests of a run, and repeated only after the guest has died.

    guest, fabric                  no service manager
    any_fabric                     the same, for a test that restores a layout of its own
    systemd_guest, systemd_fabric  systemd is process 1
    installed_guest                that guest, with the files of `meson install`

After each test its jobs are killed, with their output shown if it failed, and a complaint from
the kernel is an error. Files stay, except the daemons' in /run and /etc/rdma of the plain guest.
"""

from contextlib import contextmanager

import pytest

from guest.rig import BUILD, Fabric, Guest
from guest.rig.host import tool

LEFTOVERS = "rm -rf /run/ibacm* /run/ibresolved /etc/rdma"
INSTALLED = "/var/lib/installed"


def pytest_addoption(parser):
    parser.addoption(
        "--whole-matrix", action="store_true", help="run every program on every fabric"
    )


class Boot:
    def __init__(self, systemd):
        self.systemd = systemd
        self.guest = None
        self._fabric = None

    def close(self):
        if self.guest:
            self.guest.close()
        self.guest = self._fabric = None

    @contextmanager
    def lend(self):
        self.guest = self.guest or Guest(self.systemd)
        yield self.guest
        try:
            for job in self.guest.kill_jobs():
                print(job.result())
            if not self.systemd:
                self.guest.run(LEFTOVERS)
                if self._fabric:
                    self._fabric.peer.run(LEFTOVERS)
            self.guest.check_kernel()
        except BaseException:
            self.close()
            raise

    def any_fabric(self):
        self._fabric = self._fabric or Fabric(self.guest)
        return self._fabric

    def fabric(self):
        self.any_fabric().restore()
        return self._fabric


@pytest.fixture(scope="session")
def boots():
    boots = {"plain": Boot(systemd=False), "systemd": Boot(systemd=True)}
    yield boots
    for boot in boots.values():
        boot.close()


@pytest.fixture
def guest(boots):
    with boots["plain"].lend() as guest:
        yield guest


@pytest.fixture
def fabric(boots, guest):
    """The fabric in its initial state, reset if an earlier test changed it."""
    return boots["plain"].fabric()


@pytest.fixture
def any_fabric(boots, guest):
    """The fabric as the last test left it."""
    return boots["plain"].any_fabric()


@pytest.fixture
def systemd_guest(boots):
    with boots["systemd"].lend() as guest:
        yield guest


@pytest.fixture
def systemd_fabric(boots, systemd_guest):
    return boots["systemd"].fabric()


@pytest.fixture
def installed_guest(systemd_guest, tmp_path):
    guest = systemd_guest
    if not guest.exists(INSTALLED):
        tree = tmp_path / "tree"
        tool("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", tree)
        guest.install(tree)
        # Meson's libdir depends on which tools it finds.
        library = next(tree.rglob("libibresolve.so.1")).relative_to(tree)
        guest.run(f"ldconfig /{library.parent} && touch {INSTALLED}")
    yield guest
    print(guest.run("journalctl --cursor-file /run/printed").stdout)
