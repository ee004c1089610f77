# SPDX-License-Identifier: MIT
"""A file on a dead server wedges neither the reloads nor the route file that come after it."""

import fcntl
import signal
import subprocess

import pytest

from lab.rig import wait_until
from lab.rig.cli import cli


@pytest.fixture
def hanging_file(lab):
    """A lease makes open() wait, as a dead file server does. The first open() sends us a SIGIO."""
    opened = []
    handler = signal.signal(signal.SIGIO, lambda *_: opened.append(True))
    with (lab.folder / "hanging").open("w") as file:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        yield file.name, opened
    signal.signal(signal.SIGIO, handler)


def test_a_reload_that_hangs_does_not_block_the_next(lab, hanging_file):
    name, opened = hanging_file
    daemon = lab.daemon()
    daemon.configure({"addresses": {"hosts_file": name}})
    first = daemon.popen(["resolve-cli", "--timeout", "60", "reload"], stdout=subprocess.PIPE)
    wait_until(lambda: opened, "the reload to open the file")

    mended = lab.folder / "mended"
    mended.write_text(f"newcomer {lab.node(5).gid}\n")
    daemon.configure({"addresses": {"hosts_file": str(mended)}})
    cli(daemon, "reload")
    assert daemon.connect().path("newcomer") == lab.path(2, 5)
    assert first.communicate()[0] == "Reloaded.\n"


def test_reloads_that_keep_hanging_leave_room_for_the_one_that_mends_it(lab, hanging_file):
    daemon = lab.daemon()
    daemon.configure({"addresses": {"hosts_file": hanging_file[0]}})
    # Four hang, and the fifth is refused. Each but the first starts after a second.
    for started in range(5):
        daemon.signal(signal.SIGHUP)
        wait_until(lambda: hanging_file[1], "the first reload to open the file")
        wait_until(lambda: daemon.log.count("starting another") == started, "another reading")
    daemon.wait_for_log("4 earlier readings of it still hang")
    daemon.configure({"addresses": {"hosts_file": str(lab.hosts_file)}})
    cli(daemon, "reload")


def test_a_slow_reload_counts_although_a_later_one_is_under_way(lab, hanging_file):
    slow = lab.folder / "slow"
    daemon = lab.daemon()
    with slow.open("w") as file:
        print("newcomer", lab.node(5).gid, file=file, flush=True)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        daemon.configure({"addresses": {"hosts_file": file.name}})
        first = daemon.popen(["resolve-cli", "--timeout", "60", "reload"], stdout=subprocess.PIPE)
        wait_until(lambda: hanging_file[1], "the reload to open the file")
        daemon.configure({"addresses": {"hosts_file": hanging_file[0]}})
        daemon.signal(signal.SIGHUP)
        daemon.wait_for_log("starting another")
    assert first.communicate()[0] == "Reloaded.\n"
    assert daemon.connect().path("newcomer") == lab.path(2, 5)


def test_a_route_file_that_hangs_does_not_block_another(lab, hanging_file):
    name, opened = hanging_file
    daemon = lab.daemon(config={"paths": {"route_file": name}})
    wait_until(lambda: opened, "the daemon to open the file")
    daemon.reload({"paths": {"route_file": str(lab.folder / "absent")}})
    daemon.wait_for_log("absent: cannot be read")
