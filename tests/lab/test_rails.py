# SPDX-License-Identifier: MIT
"""Hosts with eight ports, on one subnet and on eight, as resolve-cli's users see them."""

from ipaddress import IPv6Address

import pytest

from lab.rig.cli import ask, cli, query
from lab.rig.daemons import NO_REPEATS

RAILS = range(8)


@pytest.fixture
def daemon(shared_rails):
    with shared_rails.daemon(1, NO_REPEATS, sandbox=True) as daemon:
        yield daemon


def ends(result):
    return result["path"]["sgid"], result["path"]["dgid"]


def rail_ends(site, rail, peer=2):
    return site.host(1).adapters[rail].gid, site.host(peer).adapters[rail].gid


def cached_ends(daemon):
    return sorted(map(ends, ask(daemon, "cache", "--paths")["paths"]))


def test_a_name_means_its_address_on_the_rail_of_the_source_or_the_port(shared_rails, daemon):
    for rail in RAILS:
        expected = shared_rails.path(1, 2, rail)
        for start in ["-s", shared_rails.host(1).ips[rail]], ["--port", f"ibsim{rail}:1"]:
            result = query(daemon, *start, "host2")
            assert ends(result) == rail_ends(shared_rails, rail)
            assert result["path"]["dlid"] == expected.dlid
            assert (result["device"], result["port_number"]) == (f"ibsim{rail}", 1)
        explained = ask(daemon, "explain", "--port", f"ibsim{rail}", "host2")
        assert (explained["port"], ends(explained)) == (f"ibsim{rail}:1", ends(result))


def test_a_gid_is_found_by_the_first_port_that_reaches_it(shared_rails, daemon):
    for rail in RAILS:
        first = rail if len(shared_rails.subnets) > 1 else 0
        gid = shared_rails.host(2).adapters[rail].gid
        explained = ask(daemon, "explain", f"gid:{gid}")
        assert (explained["outcome"], explained["port"]) == ("success", f"ibsim{first}:1")
        result = query(daemon, "--verify", f"gid:{gid}")
        assert ends(result) == (shared_rails.host(1).adapters[first].gid, gid)


def test_a_gid_is_absent_only_when_every_port_has_asked(shared_rails, daemon):
    before = shared_rails.path_queries(1)
    assert query(daemon, "gid:fe80::dead", status=1)["error"]["cause"] == "no_path"
    assert shared_rails.path_queries(1) == [count + 1 for count in before]
    explained = ask(daemon, "explain", "gid:fe80::dead", status=1)
    assert explained["diagnosis"]["code"] == "absent_or_isolated"
    tried = [step["text"] for step in explained["steps"] if step["stage"] == "endpoint"]
    assert [text.split(",")[0] for text in tried] == [f"ibsim{rail}:1" for rail in RAILS]


def test_explain_from_finds_the_rail_of_two_other_hosts(shared_rails, daemon):
    one, other = (shared_rails.host(n).adapters[6].gid for n in (2, 3))
    for pair in (f"gid:{one}", f"gid:{other}"), ("host2-ib6", "host3-ib6"):
        explained = ask(daemon, "explain", "--from", *pair)
        assert ends(explained) == (one, other)
        assert explained["path"]["dlid"] == shared_rails.path(2, 3, 6).dlid
    assert cached_ends(daemon) == []


def test_warm_covers_every_rail_with_one_query_each(shared_rails, daemon):
    before = shared_rails.path_queries(1)
    report = ask(daemon, "warm", "host[2-3]")
    assert (report["total"], report["resolved"], report["paths"]) == (2, 2, 16)
    expected = sorted(rail_ends(shared_rails, rail, peer) for rail in RAILS for peer in (2, 3))
    assert cached_ends(daemon) == expected
    warmed = [count + 2 for count in before]
    assert shared_rails.path_queries(1) == warmed

    for peer in shared_rails.hosts[1:]:
        cli(daemon, "query", "--nodelay", *peer.ips)
    assert shared_rails.path_queries(1) == warmed


@pytest.mark.parametrize("option", ["--port", "--source"])
def test_warm_keeps_to_the_rail_that_is_named(shared_rails, daemon, option):
    start = "ibsim5" if option == "--port" else shared_rails.host(1).ips[5]
    assert ask(daemon, "warm", option, start, "host2")["paths"] == 1
    assert cached_ends(daemon) == [rail_ends(shared_rails, 5)]


def test_endpoints_names_each_device(shared_rails, daemon):
    listed = ask(daemon, "endpoints")["endpoints"]
    assert [endpoint["device"] for endpoint in listed] == [f"ibsim{rail}" for rail in RAILS]
    assert "ibsim7" in cli(daemon, "endpoints").stdout


def test_warm_names_the_rail_on_which_a_host_fails(new_rails):
    site = new_rails(rails=3, subnets=3)
    for rail, peer in (0, 2), (2, 3):
        site.labs[rail].unlink(site.host(peer).adapters[rail])
    daemon = site.daemon(1, sandbox=True)
    report = ask(daemon, "warm", "host[2-3]", status=1)
    assert (report["resolved"], report["failed"], report["paths"]) == (0, 2, 4)
    assert [(f["port"], f["pkey"], f["cause"], f["hosts"]) for f in report["failures"]] == [
        ("ibsim0:1", "0xffff", "no_path", ["host2"]),
        ("ibsim2:1", "0xffff", "no_path", ["host3"]),
    ]
    assert (
        "1 failed on ibsim2:1, P_Key 0xffff: host3" in cli(daemon, "warm", "host3", status=1).stdout
    )
    explained = ask(daemon, "explain", "--port", "ibsim1", "host3-ib0", status=1)
    assert "another rail" in explained["diagnosis"]["checks"][0]
    # Without a source, the name goes on to a rail that works.
    assert ends(query(daemon, "host2")) == rail_ends(site, 1)


def test_a_gid_with_its_subnets_own_prefix_is_asked_for_there_alone(new_rails):
    site = new_rails(rails=3, subnets=3, own_prefixes=True)
    daemon = site.daemon(1, NO_REPEATS)
    gid = site.host(2).adapters[2].gid
    assert ends(query(daemon, f"gid:{gid}")) == rail_ends(site, 2)
    cli(daemon, "query", f"gid:{IPv6Address(gid) + 0x1000}", status=1)
    assert site.path_queries(1) == [0, 0, 2]


def test_on_one_subnet_another_rails_address_does_not_hide_a_dead_rail(new_rails):
    site = new_rails(rails=2)
    site.labs[1].unlink(site.host(2).adapters[1])
    daemon = site.daemon(1, sandbox=True)
    assert query(daemon, "--port", "ibsim1", "host2", status=1)["error"]["cause"] == "no_path"
    assert ends(query(daemon, "--port", "ibsim0", "host2")) == rail_ends(site, 0)


def test_a_client_of_the_first_release_gets_no_other_port(new_rails):
    site = new_rails(rails=2, subnets=2)
    with site.daemon(1).connect() as client:
        gid = site.host(2).adapters[1].gid
        assert not client.path(dgid=gid, tid=1)
        assert client.path(dgid=gid, tid=0) == site.path(1, 2, 1)  # as ib_acme asks


@pytest.mark.parametrize("words", [["explain", "--from", "host[2-3]", "host3"], ["doctor", "[]"]])
def test_a_list_that_is_empty_or_out_of_place_is_bad_usage(shared_lab, words):
    assert "list" in cli(shared_lab.node(2), *words, status=2).stderr
