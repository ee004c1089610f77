# SPDX-License-Identifier: MIT
"""librdmacm has one connection, no timeout and no second try. Nothing may hang it or close it."""

import signal
import socket

import pytest

from client.probes import path_of, probe
from lab.rig import AcmStatus, wait_until
from lab.rig.acm import AcmClient, request
from lab.rig.cli import requests_waiting, status_now


def start(lab, config=None, **options):
    daemon = lab.daemon(2, config, sandbox=True, **options)
    daemon.wait_for_qos()
    return daemon


@pytest.mark.parametrize("tcp", [False, True], ids=["unix", "tcp"])
def test_a_program_that_arrives_when_the_daemon_is_full_survives(lab, tcp):
    daemon = start(lab, {"server": {"max_clients": 4}})
    if not tcp:
        (daemon.runtime_dir / "ibacm.port").unlink()
    held = [daemon.connect() for _ in range(3)]
    assert all(client.path(lab.node(5).ip) for client in held)
    with probe(daemon, "addrinfo") as stock:
        # More than any socket buffer holds of a Unix client's requests
        for _ in range(2000):
            assert [path_of(entry) for entry in stock(node=lab.node(5).ip)["entries"]] == [None]
    assert status_now(daemon)["clients"]["refused"] == 1


def test_short_of_descriptors_it_hides_from_new_programs_until_there_is_room(lab):
    daemon = start(lab, wrapper=["prlimit", "--nofile=256"])
    names = [daemon.runtime_dir / name for name in ("ibacm.port", "ibacm.sock")]
    with daemon.frozen():  # so that all find the names: 96 get a place, and 64 can be kept
        crowd = [daemon.connect_as_librdmacm() for _ in range(150)]
    wait_until(lambda: not any(name.exists() for name in names), "the names to go")
    for client in crowd * 2:
        client.send(request(lab.node(5).ip, tid=0))  # a closed socket would raise EPIPE
        client.socket.recv(1024)
    with probe(daemon, "addrinfo") as stock:
        assert [stock(node=lab.node(5).ip)["error"] for _ in range(3)] == [0] * 3

    for client in crowd:
        client.close()
    wait_until(lambda: all(name.exists() for name in names), "the names to return")
    assert daemon.connect_as_librdmacm(tcp=True).path(lab.node(5).ip, tid=0) == lab.path(2, 5)


def test_processes_that_share_a_connection_get_no_reply_rather_than_each_others(lab):
    daemon = start(lab)
    requests = [request(lab.node(number).ip, tid=0) for number in (5, 6)]
    assert all(daemon.connect().ask(one).path for one in requests)
    shared = daemon.connect_as_librdmacm()
    for _ in range(2):
        shared.send(b"".join(requests))
        assert shared.socket.recv(1024) == b""
    assert "several processes share" in daemon.log


def test_its_port_is_the_one_after_server_port_or_none(lab):
    place = lab.sandbox(network=True)  # where the real numbers are free
    daemon = lab.daemon(2, {"server": {"port": 6125}}, sandbox=place)
    assert (daemon.port, (daemon.runtime_dir / "ibacm.port").read_text()) == (6125, "6126\n")

    daemon.stop()
    daemon.configure({"server": {"port": 65535}})
    daemon.start()
    daemon.wait_for_log("librdmacm will use the Unix socket alone")
    daemon.wait_until((daemon.runtime_dir / "ibacm.sock").exists, "the link")
    assert not (daemon.runtime_dir / "ibacm.port").exists()


def test_a_stopping_daemon_does_not_hold_it_behind_another_clients_lookup(lab):
    daemon = start(lab, {"server": {"timeout": "60s"}, "sa": {"timeout": "60s"}})
    stock, silent_so_far = daemon.connect_as_librdmacm(), daemon.connect_as_librdmacm()
    slow = daemon.connect()
    cached, cold = lab.node(5).ip, lab.node(6).ip
    expected = slow.path(cached)
    assert stock.path(cached, tid=0) == expected
    with lab.opensm.frozen():
        slow.send(request("node7"))
        wait_until(lambda: requests_waiting(daemon), "the request to wait")
        daemon.signal(signal.SIGTERM)
        daemon.wait_for_log("stopping")
        for client in stock, silent_so_far:
            assert client.path(cached, tid=0) == expected
            assert client.resolve(cold, tid=0).status == AcmStatus.ENODATA
    assert slow.receive().path == lab.path(2, 7)


def test_who_came_by_an_older_socket_units_link_is_taken_for_librdmacm(new_lab):
    lab = new_lab(qos="")
    # LISTEN_PID must be the daemon's own.
    activate = ["sh", "-c", 'LISTEN_FDS=1 LISTEN_PID=$$ exec "$@" 3<&0 </dev/null', "sh"]
    daemon = lab.daemon(2, wrapper=activate, start=False)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(daemon.socket_path))
        listener.listen()
        (daemon.runtime_dir / "ibacm.sock").symlink_to(daemon.socket_path)
        early = AcmClient(daemon.runtime_dir / "ibacm.sock")
        daemon.start(stdin=listener)
        daemon.wait_ready()
    assert daemon.connect().path(lab.node(5).ip, tid=0) == lab.path(2, 5)
    assert early.resolve(lab.node(5).ip, tid=0).status == AcmStatus.ENODATA
