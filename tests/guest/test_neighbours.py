# SPDX-License-Identifier: MIT
"""Peers that run nothing: the kernel's neighbour table and the system resolver."""

import re

from guest.rig import DEFAULT, SECOND, ask, counters, start_ibresolved, wait_until

NO_MULTICAST = "multicast.enabled: false\n"


def neighbour(node, address):
    return node.run(["ip", "neighbour", "show", address]).stdout


def test_a_lookup_starts_arp_or_discovery_and_a_deleted_entry_is_dropped(fabric):
    guest = fabric.guest
    fabric.forget_peers()
    start_ibresolved(guest, NO_MULTICAST)
    for address in DEFAULT.peer.ipv4, DEFAULT.peer.ipv6:
        assert neighbour(guest, address) == ""
        assert ask(guest, address) == fabric.path()
        assert "lladdr" in neighbour(guest, address)

    asked = counters(guest).address_query
    assert ask(guest, DEFAULT.peer.ipv4)
    assert counters(guest).address_query == asked

    fabric.peer.run(f"ip address delete {DEFAULT.peer.ipv4}/24 dev ib1")
    guest.run(f"ip neighbour delete {DEFAULT.peer.ipv4} dev ib0")
    assert ask(guest, DEFAULT.peer.ipv4) is None
    fabric.peer.run(f"ip address add {DEFAULT.peer.ipv4}/24 dev ib1")


def test_a_peers_address_moves_to_another_port(fabric):
    guest, service = fabric.guest, "192.0.2.100"
    standby = guest.new_node("standby")
    fabric.add_interface(standby, "standby0", fabric.port)
    fabric.peer.run(f"ip address add {service}/24 dev ib1")
    start_ibresolved(guest, NO_MULTICAST)
    assert ask(guest, service) == fabric.path()

    fabric.peer.run(f"ip address delete {service}/24 dev ib1")
    standby.run(f"ip address add {service}/24 dev standby0")
    # Its ARP request announces the move, as a failover's gratuitous one would.
    standby.wait_until(["ping", "-c1", "-W1", DEFAULT.local.ipv4])
    assert ask(guest, service) == fabric.port.saquery(fabric.port)
    standby.run("ip link delete standby0")


def test_an_address_that_moves_silently_is_found_out(fabric):
    guest, service = fabric.guest, "192.0.2.101"
    standby = guest.new_node("standby")
    fabric.add_interface(standby, "standby1", fabric.port)
    fabric.peer.run(f"ip address add {service}/24 dev ib1")
    # The kernel vouches for an entry for about half a minute.
    reachable = "/proc/sys/net/ipv4/neigh/ib0/base_reachable_time_ms"
    guest.put(reachable, "1000")
    try:
        start_ibresolved(guest, NO_MULTICAST + "addresses: {max_age: 2s, failure_age: 1s}")
        assert ask(guest, service) == fabric.path()
        fabric.peer.run(f"ip address delete {service}/24 dev ib1")
        standby.run(f"ip address add {service}/24 dev standby1")
        moved = fabric.port.saquery(fabric.port)
        wait_until(lambda: ask(guest, service) == moved, "the new port")
    finally:
        guest.put(reachable, "30000")
        standby.run("ip link delete standby1")


def test_a_neighbour_that_fails_or_changes_casts_doubt_on_its_ports_paths(fabric):
    guest, service = fabric.guest, "192.0.2.102"
    fabric.peer.run(f"ip address add {service}/24 dev ib1")
    guest.wait_until(["ping", "-c1", "-W1", service])
    start_ibresolved(guest, NO_MULTICAST + "kernel.enabled: false")

    def queries_for_a_lookup():
        before = counters(guest).route_query
        assert ask(guest, fabric.peer_port, fabric.port) == fabric.path()
        return counters(guest).route_query - before

    assert [queries_for_a_lookup(), queries_for_a_lookup()] == [1, 0]

    # Another queue pair on the same port, as after a reboot
    old = re.search(r"lladdr (\S+)", neighbour(guest, service))[1]
    new = f"{old[:9]}{int(old[9:11], 16) ^ 0x80:02x}{old[11:]}"
    guest.run(f"ip neighbour replace {service} lladdr {new} nud stale dev ib0")
    assert [queries_for_a_lookup(), queries_for_a_lookup()] == [1, 0]

    fabric.peer.run(f"ip address delete {service}/24 dev ib1")
    guest.run(f"ip neighbour change {service} lladdr {new} nud probe dev ib0")
    wait_until(lambda: "FAILED" in neighbour(guest, service), "the kernel to give up")
    assert [queries_for_a_lookup(), queries_for_a_lookup()] == [1, 0]

    # It comes back after the kernel has forgotten it.
    guest.run(f"ip neighbour delete {service} dev ib0")
    queries_for_a_lookup()
    guest.run(f"ip neighbour add {service} lladdr {old} nud stale dev ib0")
    assert [queries_for_a_lookup(), queries_for_a_lookup()] == [1, 0]


def test_names_go_through_the_system_resolver(fabric):
    guest = fabric.guest
    original = guest.get("/etc/hosts")
    names = f"127.0.0.9 on-ethernet\n{DEFAULT.peer.ipv4} far\n{SECOND.peer.ipv6} far-storage\n"
    guest.put("/etc/hosts", original + names.encode())
    try:
        start_ibresolved(guest, NO_MULTICAST)
        assert ask(guest, "far") == ask(guest, "far", "node") == fabric.path()
        assert ask(guest, "far-storage") == fabric.path(SECOND.pkey)
        assert ask(guest, "on-ethernet") is None
        assert ask(guest, "nobody") is None
    finally:
        guest.put("/etc/hosts", original)
