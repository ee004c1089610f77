# SPDX-License-Identifier: MIT
"""Stock programs and our examples, on paths from the daemon."""

import re
import signal
import socket
from dataclasses import replace

import pytest

from client.self_bound import patch_to_bind_itself
from guest.rig import AF_IB, BUILD, DEFAULT, SECOND, SHIM, addrinfo, ask, counters
from guest.rig import probe, rdma_client_and_server, rping, start_ibresolved
from guest.rig.ibresolved import first_answer

# With the kernel left to itself, the counters move only for the program under test.
NO_KERNEL = "kernel.enabled: false"
AF_IB_FIRST = SHIM | {"IBRESOLVE_AF_IB": "first"}
EXAMPLES = BUILD / "client/examples"


def test_librdmacm_gets_saquerys_route_with_no_configuration_and_no_daemon_on_the_peer(fabric):
    daemon = start_ibresolved(fabric.guest)
    for network in DEFAULT, SECOND:
        expected = fabric.path(network.pkey)
        for family, kind in (socket.AF_INET, "ipv4"), (socket.AF_INET6, "ipv6"):
            lookup = first_answer(fabric.guest, getattr(network.peer, kind))
            assert [entry["family"] for entry in lookup.entries] == [AF_IB, family]
            assert lookup.paths == [lookup.route] == [expected]
            assert lookup.entries[1]["source"]["address"] == getattr(network.local, kind)
    result = daemon.stop()
    assert result.status == 0
    assert "warning" not in result.output


def test_the_shim_returns_what_librdmacm_does_but_with_the_ip_entry_first(fabric):
    start_ibresolved(fabric.guest)
    for address in DEFAULT.peer.ipv4, SECOND.peer.ipv6:
        stock = first_answer(fabric.guest, address)
        assert addrinfo(fabric.guest, address, env=AF_IB_FIRST) == stock
        reordered = replace(stock, entries=stock.entries[::-1])
        assert addrinfo(fabric.guest, address, env=SHIM) == reordered


@pytest.mark.parametrize("env", [None, SHIM], ids=["stock", "shim"])
def test_rdma_client_and_rping_move_data_on_our_path(fabric, env):
    start_ibresolved(fabric.guest, NO_KERNEL)
    # Not by the program's address: the shim would find that answer in the table, uncounted.
    first_answer(fabric.guest, DEFAULT.peer.ipv6)
    assert ask(fabric.guest, DEFAULT.peer.ipv4)
    before = counters(fabric.guest)
    rdma_client_and_server(fabric.guest, fabric.peer, DEFAULT.peer.ipv4, env)
    after = counters(fabric.guest)
    assert after.route_cache > before.route_cache
    assert after.route_query == 1

    # rping's only lookup is the one in rdma_resolve_route, which hardly waits for a cold cache.
    assert ask(fabric.guest, SECOND.peer.ipv6)
    before = counters(fabric.guest, None)
    rping(fabric.guest, fabric.peer, SECOND.peer.ipv6, env)
    after = counters(fabric.guest, None)
    assert after.route_cache > before.route_cache
    assert (after.error, after.no_data) == (0, before.no_data)


@pytest.mark.parametrize("env", [None, AF_IB_FIRST], ids=["stock", "shim"])
def test_rdma_client_connects_by_the_af_ib_entry_and_its_connect_header(fabric, env):
    start_ibresolved(fabric.guest)
    first_answer(fabric.guest, SECOND.peer.ipv4)
    server = fabric.peer.spawn(["rdma_server", "-s", SECOND.peer.ipv4])
    fabric.peer.wait_for_listener(server, 7471)
    with server.frozen():
        client = fabric.guest.spawn(["rdma_client", "-s", SECOND.peer.ipv4], env)

        def connecting():
            ids = fabric.guest.run("rdma resource show cm_id").stdout
            return re.search(r"state CONNECT .*comm rdma_server .*dst-addr (\S+)", ids)

        # The kernel's own header would carry the client's port; that of the AF_IB entry has none.
        assert client.wait_for(connecting, "its request")[1] == f"{SECOND.local.ipv4}:0"
    assert "end 0" in client.wait().stdout
    assert "end 0" in server.wait().stdout


def test_with_ubuntus_librdmacm_a_job_under_the_shim_outlives_the_daemon(fabric):
    env = patch_to_bind_itself(BUILD / "tests/guest/self-bound")
    daemon = start_ibresolved(fabric.guest)
    rping(fabric.guest, fabric.peer, DEFAULT.peer.ipv4, env | SHIM)
    stock, shimmed = jobs = [
        fabric.guest.spawn([probe("survivor-probe"), DEFAULT.peer.ipv4], variables)
        for variables in (env, env | SHIM)
    ]
    for job in jobs:
        job.wait_for_output("waiting")
    daemon.kill()
    for job in jobs:
        job.signal(signal.SIGUSR1)
    assert stock.wait(check=False).status == -signal.SIGPIPE
    assert shimmed.wait(check=False).status == 0


def test_no_client_waits_for_the_kernel_to_load_a_module_for_us(guest):
    guest.run("modprobe -r tcp_diag")
    start_ibresolved(guest)
    assert guest.exists("/sys/module/tcp_diag")


def run_example(fabric, name, address):
    server = fabric.peer.spawn([EXAMPLES / name, "server", address, 7500])
    server.wait_for_output("listening")
    client = fabric.guest.run([EXAMPLES / name, "client", address, 7500])
    assert "route: LID 1 to LID 2" in client.stdout
    assert "received: hello" in client.stdout
    assert "received: hello" in server.wait().stdout


def test_the_rdmacm_example_moves_data(fabric):
    start_ibresolved(fabric.guest)
    run_example(fabric, "rdmacm-echo", DEFAULT.peer.ipv6)


def test_the_verbs_example_moves_data_in_the_second_partition(fabric):
    start_ibresolved(fabric.guest)
    start_ibresolved(fabric.peer)
    run_example(fabric, "verbs-exchange", SECOND.peer.ipv4)
