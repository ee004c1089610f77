# SPDX-License-Identifier: MIT
"""The rig and its driver, with stock programs only."""

import socket

import pytest

from guest.rig import DEFAULT, SECOND, CommandFailed, GuestError, PathQuery, Tap, Traffic
from guest.rig import addrinfo, probe, rping, wait_until

NO_ANSWER = "transport retry counter exceeded"


def rc_status(fabric, *arguments):
    return fabric.guest.run([probe("rc-probe"), *arguments], check=False).output.strip()


def test_commands_jobs_and_files(guest):
    result = guest.run("echo $WORD; echo err >&2; exit 3", env={"WORD": "out"}, check=False)
    assert (result.status, result.stdout, result.stderr) == (3, "out\n", "err\n")
    with pytest.raises(CommandFailed):
        guest.run(["false"])
    with pytest.raises(TimeoutError):
        guest.run(["sleep", "infinity"], timeout=0.1)
    assert guest.spawn(["sleep", "infinity"]).stop().status == -15
    guest.put("/tmp/new/bytes", bytes(range(256)) * 1000)
    assert guest.get("/tmp/new/bytes") == bytes(range(256)) * 1000
    with pytest.raises(FileNotFoundError):
        guest.get("/tmp/absent")


def test_a_kernel_warning_is_noticed(guest):
    guest.put("/dev/kmsg", "<4>WARNING: only a drill\n")
    wait_until(lambda: "only a drill" in guest.console(), "the console")
    with pytest.raises(GuestError, match="only a drill"):
        guest.check_kernel()


def test_the_kernels_routes_equal_saquerys(fabric):
    for network, address, family in [
        (DEFAULT, DEFAULT.peer.ipv4, socket.AF_INET),
        (SECOND, SECOND.peer.ipv6, socket.AF_INET6),
    ]:
        lookup = addrinfo(fabric.guest, address)
        assert [entry["family"] for entry in lookup.entries] == [family]
        assert lookup.paths == []
        assert (lookup.route.dlid, lookup.route.pkey) == (2, network.pkey)
        assert lookup.route == fabric.port.saquery(fabric.peer_port, network.pkey)


def test_the_tap_tells_the_ports_apart_and_forgets(fabric):
    near, far = (Tap(fabric.guest, port) for port in fabric.ports)
    near.clear()
    rping(fabric.guest, fabric.peer, SECOND.peer.ipv6)
    request = near.read().requests[0]
    assert (request.service_id, request.pkey) == (0x1060000 + 7174, SECOND.pkey)
    assert (request.source_gid, request.source_address) == (fabric.port.gid, SECOND.local.ipv6)
    query = PathQuery(request.service_id, fabric.peer_port.gid, SECOND.pkey)
    assert query in near.read().path_queries
    assert far.read().requests == []

    near.clear()
    assert near.read() == Traffic([], [])
    fabric.path()  # which sends a bulk query
    assert near.read().path_queries == [PathQuery(0, fabric.peer_port.gid, DEFAULT.pkey)]


def test_an_added_interface_has_a_link_local_address_of_its_own(fabric):
    """The hardware address of a shared one would flip, and the daemon would drop its paths."""
    guest = fabric.guest
    fabric.add_interface(guest, "twin", fabric.port)
    try:
        show = "ip -6 -brief address show scope link dev {} | grep -o 'fe80:[^ ]*'"
        guest.wait_until(show.format("twin"))
        assert guest.run(show.format("twin")).stdout != guest.run(show.format("ib0")).stdout
    finally:
        guest.run("ip link delete twin")


def test_rc_moves_data(fabric):
    for operation in "send", "inline", "late-receive", "write", "read":
        assert rc_status(fabric, operation) == "success", operation


def test_rc_fails_on_a_wrong_path(fabric):
    second = fabric.port.pkeys.index(SECOND.pkey)
    assert (
        rc_status(fabric, "--pkey-index", second, "--peer-pkey-index", second, "send") == "success"
    )
    assert rc_status(fabric, "--pkey-index", second, "send") == NO_ANSWER
    assert rc_status(fabric, "--pkey-index", 9, "--peer-pkey-index", 9, "read") == NO_ANSWER
    assert rc_status(fabric, "--dlid", 77, "send") == NO_ANSWER
    assert rc_status(fabric, "--return-dlid", 77, "write") == NO_ANSWER
    assert rc_status(fabric, "--rkey", 0xBAD000, "write") == "remote access error"
