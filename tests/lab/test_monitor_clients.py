# SPDX-License-Identifier: MIT
"""Whose request `monitor` says that each is, and to whom it says so."""

import contextlib
import json
import os
import pwd
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from lab.rig import BUILD, acm
from lab.rig.cli import cli
from lab.rig.waiting import PATIENCE

NOBODY = 65534
OWN = {
    "pid": os.getpid(),
    "user": pwd.getpwuid(os.geteuid()).pw_name,
    "program": Path("/proc/self/comm").read_text().strip(),
}
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")

# It takes a new name, sends one request, and lasts until its input ends.
CLIENT = """
import socket, sys
open("/proc/self/comm", "wb").write(bytes.fromhex(sys.argv[1]))
client = socket.socket(socket.AF_UNIX)
client.connect(sys.argv[2])
client.send(bytes.fromhex(sys.argv[3]))
client.recv(1000)
sys.stdin.read()
"""


@pytest.fixture
def daemon(shared_lab):
    with shared_lab.daemon(2) as daemon:
        yield daemon


@contextlib.contextmanager
def monitor(daemon, *words, wrapper=(), **options):
    """Yields a function that returns the next request's line, which is parsed if it is JSON."""
    command = [*wrapper, "resolve-cli", "monitor", *words]
    with daemon.popen(command, stdout=subprocess.PIPE, **options) as tool:
        # A line that never comes must end the test, and not hang it.
        watchdog = threading.Timer(PATIENCE, tool.kill)
        watchdog.start()
        try:
            assert tool.stdout.readline()
            lines = (line for line in tool.stdout if "client" in line)
            yield (map(json.loads, lines) if "--json" in words else lines).__next__
        finally:
            watchdog.cancel()
            tool.kill()


def requester(item):
    return {key: item[key] for key in OWN if key in item}


@contextlib.contextmanager
def connect_as(user, daemon, tcp):
    os.seteuid(user)
    try:
        client = daemon.connect(tcp=tcp)
    finally:
        os.seteuid(0)
    with client:
        yield client


@pytest.mark.parametrize("tcp", [False, True], ids=["unix", "tcp"])
def test_it_names_a_client_that_connected_before_it_or_after(daemon, tcp):
    with daemon.connect(tcp=tcp) as early, monitor(daemon, "--json") as item:
        assert early.path("node5")
        assert requester(item()) == OWN
        with daemon.connect(tcp=tcp) as late, monitor(daemon) as line:
            assert late.path("node5")
            assert requester(item()) == OWN
            assert line().endswith("[{program}, PID {pid}, user {user}]\n".format(**OWN))


def test_it_names_the_process_of_a_control_command(daemon):
    with monitor(daemon, "--json") as item:
        explain = daemon.popen(["resolve-cli", "explain", "node5"], stdout=subprocess.DEVNULL)
        assert explain.wait() == 0
        assert item()["pid"] == explain.pid


def test_a_programs_name_stays_text(daemon):
    name, escaped = b'\x1b[2J) "\n\xff', r'\x1b[2J) "\x0a\xff'
    words = [name.hex(), daemon.socket_path, acm.request("node5").hex()]
    with monitor(daemon, "--json") as item, monitor(daemon) as line:
        with daemon.popen([sys.executable, "-c", CLIENT, *words], stdin=subprocess.PIPE) as client:
            assert item()["program"] == escaped
            assert f"[{escaped}, PID {client.pid}, " in line()


def test_a_tcp_client_that_has_gone_before_it_is_accepted_is_not_taken_for_root(daemon):
    with monitor(daemon, "--json") as item:
        cli(daemon, "query", "node5")
        item()
        with daemon.frozen(), daemon.connect(tcp=True) as client:
            client.send(acm.request("node5"))
        gone = item()
        assert requester(gone) == {} and "uid" not in gone["client"]


@needs_root
@pytest.mark.parametrize("tcp", [False, True], ids=["unix", "tcp"])
def test_another_user_sees_every_request_but_only_its_own_processes(shared_lab, daemon, tcp):
    folder = daemon.workspace.new_folder("for-nobody")  # the build may be in a private home
    shutil.copy(BUILD / "client/cli/resolve-cli", folder)
    shutil.copy(BUILD / "client/libibresolve.so.1", folder)
    env = {"PATH": str(folder), "LD_LIBRARY_PATH": str(folder), "LD_PRELOAD": ""}
    with monitor(daemon, "--json") as root, monitor(daemon, "--json", user=NOBODY, env=env) as own:
        with connect_as(0, daemon, tcp) as client:
            assert client.path("node5")
            assert requester(root()) == OWN
            hidden = own()
        assert hidden["destination"] == "node5"
        assert "client" not in hidden and requester(hidden) == {}

        with connect_as(NOBODY, daemon, tcp) as client:
            assert client.path("node6")
            assert requester(root()) == OWN | {"user": "nobody"}
            assert own()["user"] == "nobody"


@needs_root
def test_in_other_namespaces_it_gives_the_daemons_numbers_and_no_names(daemon):
    container = "unshare --map-user=7 --pid --kill-child --mount-proc".split()
    with monitor(daemon, "--json", wrapper=container) as item, daemon.connect() as client:
        assert client.path("node5")
        seen = item()
    assert requester(seen) == {"pid": os.getpid()} and seen["client"]["uid"] == 0
