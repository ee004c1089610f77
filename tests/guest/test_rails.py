# SPDX-License-Identifier: MIT
"""A peer whose one name has an address on two subnets and in two partitions, over real IPoIB."""

import pytest

from guest.rig import DEFAULT, SECOND, SECOND_RAIL, Layout, start_ibresolved
from guest.rig.ibresolved import report_of

NETWORKS = DEFAULT, SECOND, SECOND_RAIL


@pytest.fixture
def fabric(any_fabric):
    any_fabric.restore(Layout(second_rail=True))
    guest = any_fabric.guest
    original = guest.get("/etc/hosts"), guest.run("cat /etc/host.conf || true").stdout
    addresses = ["127.0.0.9", *(n.peer.ipv4 for n in NETWORKS), *(n.peer.ipv6 for n in NETWORKS)]
    guest.put("/etc/hosts", original[0] + "".join(f"{ip} far\n" for ip in addresses).encode())
    guest.put("/etc/host.conf", "multi on\n")
    try:
        start_ibresolved(guest)
        yield any_fabric
    finally:
        guest.put("/etc/hosts", original[0])
        guest.put("/etc/host.conf", original[1])


def ends(path):
    return path["sgid"], path["dgid"], int(path["pkey"], 16)


def expected(fabric, network):
    own, peer = fabric.ports[2:] if network is SECOND_RAIL else fabric.ports[:2]
    return own.gid, peer.gid, network.pkey


def test_a_source_or_an_interface_picks_the_names_address(fabric):
    for network in NETWORKS:
        for start in ["-s", network.local.ipv4], ["--port", network.local.interface]:
            (result,) = report_of(fabric.guest, "query", "--verify", *start, "far")["results"]
            assert ends(result["path"]) == expected(fabric, network), result
            assert result["verify"]["matches"]
            assert result["interface"] == network.local.interface


def test_warm_covers_each_rail_and_partition(fabric):
    report = report_of(fabric.guest, "warm", "far")
    assert (report["resolved"], report["paths"], report["failures"]) == (1, 3, [])
    cached = report_of(fabric.guest, "cache", "--paths")["paths"]
    assert sorted(ends(entry["path"]) for entry in cached) == sorted(
        expected(fabric, network) for network in NETWORKS
    )
