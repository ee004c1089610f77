# SPDX-License-Identifier: MIT
"""ibacm's multicast protocol on real UD queue pairs, against Debian's ibacm on the peer."""

import re

from guest.rig import DEFAULT, SECOND, ask, counters, start_ibacm, start_ibresolved, wait_until
from guest.rig.ibresolved import wait_for_status

MULTICAST_ONLY = "addresses: {neighbours: false, system_resolver: false, failure_age: 1s}\n"
FAR_STORAGE = ["far-storage", SECOND.peer.ipv4, SECOND.peer.ipv6]
NEAR_STORAGE = "endpoints: [{device: softib0, port: 1, pkey: 0x8012, addresses: [storage]}]\n"


def wait_for_groups(fabric, count):
    """Until both ports are in so many of the protocol's groups, over all partitions."""

    def joined():
        text = fabric.port.sa_records("MCMR")
        members = re.findall(r"MGID\.+ff15:4001:\S+\s+PortGid\.+(\S+)", text)
        return all(members.count(port.gid) >= count for port in fabric.ports)

    wait_until(joined, "the multicast groups")
    # The SA still has the memberships of earlier daemons.
    wait_for_status(fabric.guest, r"softib0:1: active(\n .*)*\n +multicast +ff15")


def test_we_resolve_ibacms_names_and_addresses_in_both_partitions(fabric):
    guest, peer = fabric.guest, fabric.peer
    start_ibacm(peer, fabric.peer_port, ["far"], second=FAR_STORAGE)
    start_ibresolved(guest, MULTICAST_ONLY + NEAR_STORAGE)
    wait_for_groups(fabric, 2)
    assert ask(guest, "far", "node") == fabric.path()
    assert ask(guest, "far-storage", "storage") == fabric.path(SECOND.pkey)
    for network in DEFAULT, SECOND:
        there = fabric.path(network.pkey)
        assert ask(guest, network.peer.ipv4) == ask(guest, network.peer.ipv6) == there
    assert ask(guest, "nobody", "node") is None
    assert counters(guest).address_query == 4


def test_ibacm_resolves_us_without_having_overheard_us(fabric):
    peer = fabric.peer
    start_ibresolved(fabric.guest, MULTICAST_ONLY)
    start_ibacm(peer, fabric.peer_port, ["far"], second=FAR_STORAGE)
    wait_for_groups(fabric, 2)
    assert ask(peer, "node", "far") == fabric.peer_port.saquery(fabric.port)
    for network in DEFAULT, SECOND:
        back = fabric.peer_port.saquery(fabric.port, network.pkey)
        assert ask(peer, network.local.ipv4, network.peer.ipv4) == back
        assert ask(peer, network.local.ipv6, network.peer.ipv6) == back


def test_route_prot_acm_builds_paths_without_the_sa(fabric):
    guest, peer = fabric.guest, fabric.peer
    expected = fabric.path()
    # A slow common group, so that the ports' own rate and MTU make a second one.
    options = "route_prot acm\nmin_mtu 1024\n"
    start_ibacm(peer, fabric.peer_port, ["far"], options)
    guest.put("/etc/rdma/ibacm_opts.cfg", options)
    start_ibresolved(guest, MULTICAST_ONLY)
    wait_for_groups(fabric, 2)
    with fabric.sm.job.frozen():
        back = ask(peer, DEFAULT.local.ipv4, DEFAULT.peer.ipv4)
        there = ask(guest, "far", "node")
    assert (there.dgid, there.dlid, there.mtu) == (expected.dgid, expected.dlid, expected.mtu)
    assert (back.dgid, back.dlid, back.mtu) == (expected.sgid, expected.slid, expected.mtu)


def test_we_rejoin_after_an_sm_restart(fabric):
    guest, peer = fabric.guest, fabric.peer
    start_ibresolved(guest, MULTICAST_ONLY)
    wait_until(lambda: "ff15:4001:ffff" in fabric.port.sa_records("MCMR"), "our group")
    fabric.sm.restart()
    start_ibacm(peer, fabric.peer_port, ["far"], second=FAR_STORAGE)
    wait_for_groups(fabric, 2)
    assert ask(peer, DEFAULT.local.ipv4, DEFAULT.peer.ipv4) == fabric.peer_port.saquery(fabric.port)
    assert ask(guest, "far", "node") == fabric.path()
