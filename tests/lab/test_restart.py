# SPDX-License-Identifier: MIT
"""Reloads, restarts and the snapshot."""

import os
import signal
import socket
import time

import pytest

from lab.rig import AcmStatus, wait_until
from lab.rig.acm import NODELAY, request


def snapshot(daemon):
    return daemon.runtime_dir / "ibresolved/snapshot"


def is_cached(daemon, name):
    with daemon.connect() as client:
        return client.path(name, flags=NODELAY) is not None


def test_a_reload_keeps_clients_and_cache_and_takes_new_files(lab):
    daemon = lab.daemon()
    client = daemon.connect()
    assert client.path("node5") and client.path("node6")
    lab.hosts_file.write_text(f"node5 {lab.node(6).gid}\n")
    daemon.reload({"endpoints": [{"addresses": ["renamed"]}]})
    assert client.path("node5", "renamed") == lab.path(2, 6)
    assert client.resolve("node5", "node2").status == AcmStatus.ESRCADDR
    assert lab.sa.path_queries(2) == 2


@pytest.mark.parametrize(
    "change, reason",
    [
        ({"paths": {"max_age": "soon"}}, "ibresolved.yaml:"),
        ({"addresses": {"hosts_file": "/nonexistent"}}, "/nonexistent"),
    ],
    ids=["setting", "hosts file"],
)
def test_a_bad_file_leaves_the_old_settings_running(lab, change, reason):
    daemon = lab.daemon()
    daemon.reload(change | {"endpoints": [{"addresses": ["renamed"]}]})
    assert reason in daemon.log.partition("not reloaded")[2]
    assert daemon.connect().path("node5", "node2") == lab.path(2, 5)


def test_a_reload_says_what_needs_a_restart(lab):
    daemon = lab.daemon()
    daemon.reload({"server": {"tcp": False}})
    assert "need a restart" in daemon.log
    assert daemon.connect(tcp=True).path("node5")


def test_pending_requests_are_answered_before_it_exits(lab):
    daemon = lab.daemon(config={"server": {"timeout": "60s"}, "sa": {"timeout": "30s"}})
    client = daemon.connect()
    with lab.opensm.frozen():
        client.send(request("node5"))
        wait_until(lambda: daemon.connect().counters()["address_cache"], "the request to wait")
        daemon.signal(signal.SIGTERM)
        daemon.wait_until(lambda: not daemon.socket_path.exists(), "the socket to be withdrawn")
    assert client.receive().path == lab.path(2, 5)
    assert daemon.stop() == 0


def test_hundreds_of_clients_are_handed_to_the_service_manager(lab):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(lab.folder / "notify"))
        manager.settimeout(60)
        daemon = lab.daemon(env={"NOTIFY_SOCKET": manager.getsockname()})
        clients = [daemon.connect() for _ in range(300)]
        assert all(client.path("node5") for client in clients)
        daemon.signal(signal.SIGTERM)
        stored = 0
        while stored < len(clients):
            text, descriptors, _, _ = socket.recv_fds(manager, 4096, 253)
            stored += len(descriptors) if b"FDNAME=tool-client" in text else 0
            for descriptor in descriptors:
                os.close(descriptor)
    assert (stored, daemon.stop()) == (len(clients), 0)


def test_a_restart_keeps_the_cache(lab):
    daemon = lab.daemon()
    assert daemon.connect().path("node5")
    daemon.restart()
    assert daemon.connect().path("node5") == lab.path(2, 5)
    assert lab.sa.path_queries(2) == 1
    # Or a crash would bring back what has been voided since.
    assert not snapshot(daemon).exists()


@pytest.mark.parametrize("seconds", [11, -60], ids=["long", "clock set back"])
def test_after_a_long_stop_every_path_is_asked_for_again(lab, seconds):
    daemon = lab.daemon()
    assert daemon.connect().path("node5")
    daemon.stop()
    lab.change_lid(5, 900)
    written = time.time() - seconds
    os.utime(snapshot(daemon), (written, written))
    daemon.restart()
    assert daemon.connect().path("node5").dlid == 900
    assert "asked for again" in daemon.log and "warning" not in daemon.log


def test_a_restart_does_not_make_a_path_younger(lab):
    daemon = lab.daemon(config={"paths": {"max_age": "2s"}})
    assert daemon.connect().path("node5")
    lab.change_lid(5, 900)

    def restarted_daemon_knows():
        daemon.restart()
        return daemon.connect().path("node5").dlid == 900

    wait_until(restarted_daemon_knows, "the path to expire across restarts")


@pytest.mark.parametrize(
    "spoil, reason",
    [
        (lambda data: data[:-20], "checksum"),
        (lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:], "checksum"),
        (lambda data: data[:11] + b"\x63" + data[12:], "format 99"),
        (lambda data: b"", "not a snapshot"),
    ],
    ids=["cut short", "one bit", "later format", "empty"],
)
def test_a_damaged_snapshot_is_discarded_with_one_line(lab, spoil, reason):
    daemon = lab.daemon()
    assert daemon.connect().path("node5")
    daemon.stop()
    snapshot(daemon).write_bytes(spoil(snapshot(daemon).read_bytes()))
    daemon.restart()
    assert not is_cached(daemon, "node5")
    (line,) = [line for line in daemon.log.splitlines() if "snapshot" in line]
    assert reason in line


def test_a_snapshot_from_before_a_new_lid_is_discarded(lab):
    daemon = lab.daemon()
    assert daemon.connect().path("node5")
    daemon.stop()
    lab.restart_opensm(new_lids=True)
    daemon.restart()
    assert daemon.connect().path("node5") == lab.path(2, 5)
    assert "discarding the snapshot" in daemon.log


def test_another_nodes_snapshot_is_discarded(lab):
    first, second = lab.daemon(2), lab.daemon(3)
    assert first.connect().path("node5")
    first.stop()
    second.stop()
    snapshot(second).write_bytes(snapshot(first).read_bytes())
    second.restart()
    assert second.connect().path("node5") == lab.path(3, 5)
    assert "discarding the snapshot" in second.log
