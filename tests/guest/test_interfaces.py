# SPDX-License-Identifier: MIT
"""The daemon learns its own addresses from rtnetlink, and follows them."""

import re

from guest.rig import DEFAULT, SECOND, ask, own_addresses, start_ibresolved, wait_until
from guest.rig.ibresolved import first_answer


def test_addresses_of_parents_children_and_aliases_and_the_host_name(fabric):
    guest = fabric.guest
    start_ibresolved(guest)
    first = own_addresses(guest)
    second = own_addresses(guest, 2)
    assert first >= {"node", DEFAULT.local.ipv4, DEFAULT.local.ipv6}
    assert second >= {SECOND.local.ipv4, SECOND.local.ipv6}
    assert all(address.startswith("fe80:") for address in first & second)
    assert ask(guest, "node").dgid == fabric.port.gid

    alias = "198.51.100.77"
    assert ask(guest, SECOND.peer.ipv4, alias) is None
    guest.run(f"ip address add {alias}/24 dev ib0.8012 label ib0.8012:web")
    assert ask(guest, SECOND.peer.ipv4, alias) == fabric.path(SECOND.pkey)
    guest.run(f"ip address delete {alias}/24 dev ib0.8012")
    assert ask(guest, SECOND.peer.ipv4, alias) is None


def test_a_new_host_name_replaces_the_old(fabric):
    guest = fabric.guest
    start_ibresolved(guest)
    guest.put("/proc/sys/kernel/hostname", "node7.cluster.example")
    try:
        wait_until(lambda: "node7" in own_addresses(guest), "the new name")
        assert "node" not in own_addresses(guest)
        assert ask(guest, "node7.cluster.example").dgid == fabric.port.gid
    finally:
        guest.put("/proc/sys/kernel/hostname", "node")


def test_a_late_interface_on_a_second_adapter_and_an_address_that_moves_to_it(fabric):
    guest, moving = fabric.guest, "192.0.2.50"
    guest.run(f"ip address add {moving}/24 dev ib0")
    start_ibresolved(guest)
    assert ask(guest, DEFAULT.peer.ipv4, moving) == fabric.path()

    fabric.add_interface(guest, "late", fabric.peer_port)
    guest.run(f"ip address delete {moving}/24 dev ib0 && ip address add {moving}/24 dev late")
    own_port = fabric.peer_port
    assert ask(guest, DEFAULT.peer.ipv4, moving) == own_port.saquery(fabric.peer_port)
    assert ask(guest, moving, DEFAULT.local.ipv4) == fabric.port.saquery(own_port)
    assert ask(guest, DEFAULT.peer.ipv4, DEFAULT.local.ipv4) == fabric.path()

    guest.run("ip link delete late")
    assert ask(guest, DEFAULT.peer.ipv4, moving) is None


def test_ipv6_switched_off_and_on(fabric):
    guest, switch = fabric.guest, "/proc/sys/net/ipv6/conf/all/disable_ipv6"
    guest.put(switch, "1")
    try:
        daemon = start_ibresolved(guest)
        assert own_addresses(guest) == {"node", DEFAULT.local.ipv4}
        assert ask(guest, DEFAULT.peer.ipv4) == fabric.path()
        assert ask(guest, DEFAULT.peer.ipv6) is None
    finally:
        guest.put(switch, "0")
    for end in DEFAULT.local, SECOND.local:
        guest.run(f"ip address add {end.ipv6}/64 dev {end.interface} nodad")
    assert ask(guest, DEFAULT.peer.ipv6) == fabric.path()
    assert "warning" not in daemon.output


def test_everything_is_read_again_after_an_overrun(fabric):
    guest, gone, new = fabric.guest, "192.0.2.60", "192.0.2.61"
    guest.run(f"ip address add {gone}/24 dev ib0")
    # Which leaves it a small buffer, quick to fill
    daemon = start_ibresolved(guest, without=["net_admin"])
    assert ask(guest, DEFAULT.peer.ipv4, gone)

    def has_dropped():
        sockets = guest.read("/proc/net/netlink")
        return re.search(r"^\w+ +0 +(\S+ +){6}[1-9]", sockets, re.MULTILINE)

    change = "route add blackhole 203.0.113.200\nroute delete blackhole 203.0.113.200\n"
    guest.put("/run/flood", change * 400)
    with daemon.frozen():
        wait_until(lambda: guest.run("ip -batch /run/flood") and has_dropped(), "an overrun")
        guest.run(f"ip address delete {gone}/24 dev ib0 && ip address add {new}/24 dev ib0")
    daemon.wait_for_output("missed some changes")
    assert ask(guest, DEFAULT.peer.ipv4, gone) is None
    assert ask(guest, DEFAULT.peer.ipv4, new) == fabric.path()
    guest.run(f"ip address delete {new}/24 dev ib0")


def test_a_bond_fails_over_to_another_adapter(fabric):
    guest = fabric.guest
    fabric.add_interface(guest, "spare", fabric.peer_port)
    start_ibresolved(guest)
    guest.run(
        f"""set -e
        modprobe bonding max_bonds=0
        ip link add bond0 type bond mode active-backup miimon 100
        ip address flush ib0
        for slave in ib0 spare; do ip link set $slave down; ip link set $slave master bond0; done
        ip address add {DEFAULT.local.ipv4}/24 dev bond0; ip link set bond0 up"""
    )
    for slave, port in ("ib0", fabric.port), ("spare", fabric.peer_port), ("ib0", fabric.port):
        guest.wait_until(f"ip link set bond0 type bond active_slave {slave}")
        guest.wait_until(["ping", "-c1", "-W1", DEFAULT.peer.ipv4])
        assert first_answer(guest, DEFAULT.peer.ipv4).paths == [port.saquery(fabric.peer_port)]
