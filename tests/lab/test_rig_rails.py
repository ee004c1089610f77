# SPDX-License-Identifier: MIT
"""Each adapter of a host has its own port, SA, events, multicast group and fabric map."""

import pytest

from lab.map_support import at_once, published
from lab.rig import Host
from lab.rig.cli import ask, cli, query, status_now
from lab.rig.daemons import NO_REPEATS

RAILS = range(8)


def settled(daemon):
    daemon.wait_for_qos()
    daemon.wait_for_multicast()
    return daemon


def test_the_daemon_sees_eight_active_ports(shared_rails):
    adapters = shared_rails.host(1).adapters
    with shared_rails.daemon(1) as daemon:
        ports = ask(settled(daemon), "status")["ports"]
    assert [(port["name"], port["active"], port["gid"], port["lid"]) for port in ports] == [
        (f"ibsim{rail}:1", True, adapter.gid, adapter.lid) for rail, adapter in enumerate(adapters)
    ]
    assert len({adapter.gid for adapter in adapters}) == 8
    assert len({adapter.lid for adapter in adapters}) == 8 // len(shared_rails.subnets)


def test_a_query_leaves_by_the_port_of_its_source(shared_rails):
    own, peer = shared_rails.host(1), shared_rails.host(2)
    with shared_rails.daemon(1, NO_REPEATS) as daemon, settled(daemon).connect() as client:
        expected = shared_rails.path_queries(1)
        for rail in RAILS:
            path = client.path(sgid=own.adapters[rail].gid, dgid=peer.adapters[rail].gid)
            assert path and path == shared_rails.path(1, 2, rail)
            expected[rail] += 1
            assert shared_rails.path_queries(1) == expected


def test_in_the_sandbox_names_and_ip_routes_choose_the_rail(shared_rails):
    peer = shared_rails.host(2)
    with shared_rails.daemon(1, sandbox=True) as daemon:
        found = daemon.run(["getent", "ahostsv4", peer.name]).stdout.splitlines()
        assert {line.split()[0] for line in found} == set(peer.ips)
        for rail in RAILS:
            path = query(daemon, peer.names[rail])["path"]
            ends = (shared_rails.host(1).adapters[rail].gid, peer.adapters[rail].gid)
            assert (path["sgid"], path["dgid"]) == ends


def test_multicast_finds_a_peer_on_each_rail(shared_rails):
    config = {"addresses": {"hosts_file": None, "system_resolver": False}}
    own, peer = shared_rails.host(1), shared_rails.host(3)
    with shared_rails.daemon(1, config) as daemon, shared_rails.daemon(3, config) as other:
        settled(other)
        with settled(daemon).connect() as client:
            for rail in RAILS:
                path = client.path(peer.ips[rail], own.ips[rail])
                assert path and path == shared_rails.path(1, 3, rail)


@pytest.mark.parametrize("subnets", [1, 4])
def test_an_event_reaches_one_port(new_rails, subnets):
    site = new_rails(hosts=2, subnets=subnets)
    own, peer = site.host(1), site.host(2)
    daemon = settled(site.daemon(1))
    for rail in RAILS:
        cli(daemon, "query", "-s", own.ips[rail], peer.ips[rail])
    site.labs[5].unlink(own.adapters[5])

    def active():
        return [port["active"] for port in status_now(daemon)["ports"]]

    daemon.wait_until(lambda: not all(active()), "a port to go down")
    assert active() == [rail != 5 for rail in RAILS]
    kept = {entry["port"] for entry in ask(daemon, "cache")["paths"]}
    assert kept == {f"ibsim{rail}:1" for rail in RAILS if rail != 5}


@pytest.mark.parametrize("own_prefixes", [False, True], ids=["one prefix", "two prefixes"])
def test_each_subnet_has_its_own_fabric_map(new_rails, own_prefixes):
    site = new_rails(hosts=2, rails=2, subnets=2, own_prefixes=own_prefixes)
    own, peer = site.host(1), site.host(2)
    assert len({adapter.port.prefix for adapter in own.adapters}) == 1 + own_prefixes
    site.labs[1].change_lid(peer.adapters[1], 100)
    maps = [published(lab) for lab in site.labs]
    settings = {
        "urls": [each.publisher.server.url for each in maps],
        "public_keys": [each.public_key for each in maps],
    }
    daemon = maps[0].daemon(own, {"map": settings})
    daemon.wait_until(lambda: daemon.log.count("using the fabric map of") == 2, "both maps")
    with daemon.connect() as client:
        for rail in range(2):
            source, expected = own.adapters[rail].gid, site.path(1, 2, rail)
            assert at_once(client, sgid=source, dgid=expected.dgid) == expected
            assert at_once(client, sgid=source, dlid=expected.dlid) == expected
        assert site.path_queries(1) == [0, 0]
        assert at_once(client, sgid=own.adapters[0].gid, dgid=peer.adapters[1].gid) is None
        assert at_once(client, sgid=own.adapters[0].gid, dlid=100) is None


def test_labs_need_their_own_guids_to_share_a_host(lab, shared_lab):
    with pytest.raises(ValueError, match="its own GUID"):
        Host([lab.node(2), shared_lab.node(2)])
