# SPDX-License-Identifier: MIT
"""The fabric changes under a running daemon."""

from guest.rig import DEFAULT, SECOND, SHIM, addrinfo, ask, counters, rdma_client_and_server, rxe
from guest.rig import start_ibresolved, wait_until
from guest.rig.ibresolved import first_answer


def route(fabric, address, env=None):
    return addrinfo(fabric.guest, address, "--no-route", env=env).paths


def test_the_next_answer_is_right_after_a_flap_a_new_lid_and_a_pkey_change(fabric):
    guest, address = fabric.guest, DEFAULT.peer.ipv4
    daemon = start_ibresolved(guest)
    assert route(fabric, address, SHIM) == [fabric.path()]

    fabric.unplug()
    daemon.wait_for_output("softib0:1: not active")
    assert route(fabric, address) == route(fabric, address, SHIM) == []
    fabric.plug()
    fabric.wait_for_ipoib()
    assert route(fabric, address, SHIM) == [fabric.path()]

    for port, lid in (fabric.peer_port, 9), (fabric.port, 12):
        fabric.sm.set_lid(port, lid)
        fabric.wait_for_ipoib()
        expected = fabric.path()
        assert lid in (expected.slid, expected.dlid)
        assert route(fabric, address, SHIM) == first_answer(guest, address).paths == [expected]
    rdma_client_and_server(guest, fabric.peer, address)

    assert first_answer(guest, SECOND.peer.ipv4).paths == [fabric.path(SECOND.pkey)]
    both = fabric.sm.partitions
    fabric.sm.set_partitions(both.splitlines()[0] + "\n")
    wait_until(lambda: SECOND.pkey not in fabric.port.pkeys, "the P_Key to go")
    assert route(fabric, SECOND.peer.ipv4) == []
    fabric.sm.set_partitions(both.replace("second=0x0012,ipoib", "second=0x0012,ipoib,sl=1"))
    fabric.wait_for_ipoib()
    assert route(fabric, SECOND.peer.ipv4, SHIM) == [fabric.path(SECOND.pkey)]
    assert daemon.running


def test_unused_pkeys_log_nothing_and_join_nothing(fabric):
    unused = range(0x100, 0x100 + 30)  # softib's table holds 32
    daemon = start_ibresolved(fabric.guest)
    usual = len(daemon.output.splitlines())
    daemon.kill()
    both = fabric.sm.partitions
    fabric.sm.set_partitions(both + "".join(f"p{key}={key:#x} : ALL=full;\n" for key in unused))
    wait_until(lambda: all(fabric.port.pkeys), "a full table")
    daemon = start_ibresolved(fabric.guest)
    assert ask(fabric.guest, DEFAULT.peer.ipv4) == fabric.path()
    wait_until(lambda: "ff15:4001:8012:" in fabric.port.sa_records("MCMR"), "our groups")
    assert "ff15:4001:81" not in fabric.port.sa_records("MCMR")
    assert len(daemon.output.splitlines()) == usual


def test_adapters_go_and_come_back_as_two_subnets(fabric):
    guest = fabric.guest
    daemon = start_ibresolved(guest)
    assert ask(guest, DEFAULT.peer.ipv4) == fabric.path()
    fabric.remove_adapters()
    daemon.wait_for_output("softib0:1: removed")
    assert ask(guest, DEFAULT.peer.ipv4) is None
    daemon.wait_for(
        lambda: "infiniband" not in guest.run(["ls", "-l", f"/proc/{daemon.pid}/fd"]).stdout,
        "the devices to be closed",
    )
    late = start_ibresolved(fabric.peer)
    assert "no InfiniBand port yet" in late.output

    fabric.reset(pairs=2)
    assert ask(guest, DEFAULT.peer.ipv4) == fabric.path()
    assert ask(fabric.peer, DEFAULT.local.ipv4) == fabric.peer_port.saquery(fabric.port)

    guest.run(
        f"""ip link set ib3 netns {fabric.peer.namespace_pid} &&
        ip address add 203.0.113.1/24 dev ib2 && ip link set ib2 up"""
    )
    fabric.peer.run("ip address add 203.0.113.2/24 dev ib3 && ip link set ib3 up")
    guest.wait_until("ping -c1 -W1 203.0.113.2")
    near, far = fabric.ports[2:]
    lookup = first_answer(guest, "203.0.113.2")
    assert (lookup.device, lookup.paths) == (near.device, [near.saquery(far)])
    assert ask(guest, far, near) == near.saquery(far)
    assert ask(guest, fabric.peer_port, near) is None, "the subnets are not joined"
    assert "warning" not in daemon.output


def test_roce_is_skipped_and_refused_at_once_and_works_as_before(fabric):
    guest = fabric.guest
    with rxe(guest) as address:
        daemon = start_ibresolved(guest)
        for env in None, SHIM:
            lookup = addrinfo(guest, address, env=env)
            assert (lookup.device, lookup.paths) == ("rxe0", [])
            rdma_client_and_server(guest, guest, address, env)
        assert ask(guest, "203.0.113.2", address) is None
        totals = counters(guest, None)
        assert totals.error == totals.resolve > 0
        assert (totals.address_query, totals.route_query) == (0, 0)
        assert "rxe0" not in daemon.output
