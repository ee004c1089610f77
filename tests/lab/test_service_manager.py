# SPDX-License-Identifier: MIT
"""A stalled systemd holds no client, and gets what it has missed once it reads again."""

import os
import select
import signal
import socket
from contextlib import suppress
from pathlib import Path

import pytest

from lab.rig import wait_until
from lab.rig.cli import status_now

# With nothing to wake the loop, only a retry of its own can send what was put off.
QUIET = {"shared_table": {"enabled": False}}


class Manager(socket.socket):
    def __init__(self, path):
        super().__init__(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.bind(str(path))
        self.settimeout(60)
        self.env = {"NOTIFY_SOCKET": str(path)}
        self.stored_clients = 0

    def is_full(self):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as other:
            other.connect(self.getsockname())
            watch = select.poll()
            watch.register(other, select.POLLOUT)
            return not watch.poll(0)

    def stall(self):
        while not self.is_full():
            # A socket for each, or its own send buffer could fill before the queue does
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as other:
                other.sendto(b"STATUS=another service", self.getsockname())

    def take(self):
        text, descriptors, _, _ = socket.recv_fds(self, 4096, 253)
        self.stored_clients += len(descriptors) if text.endswith(b"FDNAME=client") else 0
        for descriptor in descriptors:
            os.close(descriptor)
        return text.decode()

    def take_until(self, condition):
        while not condition(text := self.take()):
            pass
        return text


@pytest.fixture
def manager(tmp_path):
    with Manager(tmp_path / "notify") as manager:
        yield manager


def start_and_stall(lab, manager):
    daemon = lab.daemon(2, QUIET, env=manager.env)
    manager.take_until(lambda text: text == "READY=1")
    daemon.wait_for_qos()
    manager.stall()
    return daemon


def connect_crowd(lab, daemon):
    ip = lab.node(5).ip
    assert daemon.connect().path(ip)
    clients = [daemon.connect_as_librdmacm() for _ in range(600)]
    assert all(client.path(ip, tid=0) for client in clients)
    clients.pop().close()
    wait_until(lambda: status_now(daemon)["clients"]["connected"] == len(clients), "the close")
    return clients


def test_it_gets_every_connection_later(lab, manager):
    daemon = start_and_stall(lab, manager)
    clients = connect_crowd(lab, daemon)
    manager.take_until(lambda _: manager.stored_clients >= len(clients))
    assert manager.stored_clients == len(clients)
    daemon.kill()


def test_the_daemon_does_not_exit_before_it_has_every_connection(lab, manager):
    daemon = start_and_stall(lab, manager)
    clients = connect_crowd(lab, daemon)
    daemon.signal(signal.SIGTERM)

    def has_left_its_loop():
        # Room for one message at a time, so that most are still unsent by then
        if manager.is_full():
            manager.take()
        return (daemon.runtime_dir / "ibresolved/snapshot").exists()

    wait_until(has_left_its_loop, "the snapshot")
    manager.take_until(lambda _: manager.stored_clients >= len(clients))
    assert manager.stored_clients == len(clients)
    daemon.kill()


def test_it_gets_the_status_line_later(new_lab, manager):
    lab = new_lab()
    daemon = start_and_stall(lab, manager)
    lab.unlink(2)
    wait_until(lambda: not status_now(daemon)["healthy"], "the port to go down")
    assert manager.take_until(lambda text: "not active" in text) == "STATUS=ibsim0:1 not active"
    daemon.kill()


def test_a_reload_does_not_wait_for_it(lab, manager):
    daemon = start_and_stall(lab, manager)
    daemon.reload()
    assert daemon.connect().path("node5")
    manager.take_until(lambda text: text.startswith("RELOADING=1"))
    assert manager.take_until(lambda text: not text.startswith("WATCHDOG")) == "READY=1"
    daemon.kill()


def test_a_sign_of_life_that_found_no_room_does_not_wait_for_the_next(lab, manager):
    manager.stall()
    day_in_us = 86_400 * 10**6
    daemon = lab.daemon(2, env=manager.env | {"WATCHDOG_USEC": str(day_in_us)}, start=False)
    daemon.start()

    def is_past_its_first_try():
        with suppress(FileNotFoundError):  # a descriptor that it has just closed
            files = [os.readlink(path) for path in Path(f"/proc/{daemon.pid}/fd").iterdir()]
            return any("busy-marks" in name for name in files)

    daemon.wait_until(is_past_its_first_try, "the start to block")
    assert manager.take_until(lambda text: text.startswith("WATCHDOG")) == "WATCHDOG=1"
    daemon.kill()
