# SPDX-License-Identifier: MIT
"""A change drops the answers that it concerns from the cache and the shared table, and no more."""

import pytest

from lab.rig import AcmStatus, wait_until
from lab.rig.cli import ask, cli, status_now

IP, OWN_IP = "127.1.0.5", "127.0.0.1"
PEERS = [f"127.1.0.{number}" for number in range(3, 8)]


def not_shared(daemon):
    """The peers that the shared table does not answer for. Asking puts them back."""
    status_now(daemon)  # the daemon reads network events before it answers a command
    results = ask(daemon, "query", *PEERS, status=(0, 1))["results"]
    return [peer for peer, result in zip(PEERS, results) if not result["from_table"]]


@pytest.fixture
def host(lab):
    """A daemon in a network namespace of its own, with every peer in its shared table."""
    daemon = lab.daemon(config={"sa": {"notices": True}}, sandbox=lab.sandbox(network=True))
    daemon.wait_for_notices()
    assert not_shared(daemon) == PEERS
    return daemon


def ip(daemon, words):
    daemon.sandbox.run(["ip", *words.split()])


def test_a_container_hosts_network_changes_cost_no_hits(host):
    for change in [
        "link add near type veth peer name far",
        "link set near up",
        "link set far up",
        "address add 192.0.2.1/24 dev near",
        "address add 2001:db8::1/64 dev near",
        "route add 198.51.100.7/32 via 192.0.2.2",
        "route add blackhole 203.0.113.0/24",
        "route add default via 192.0.2.2",
        "link delete near",
        "rule add to 198.51.100.7 lookup 100",
    ]:
        ip(host, change)
        assert not_shared(host) == [], change


def test_a_route_to_one_peer_drops_that_peers_answer(host):
    ip(host, f"route add unreachable {IP}/32 table local")
    assert not_shared(host) == [IP]
    cli(host, "query", IP, status=1)
    ip(host, f"route delete unreachable {IP}/32 table local")
    cli(host, "query", IP)


@pytest.mark.parametrize(
    "change", ["route add unreachable 127.1.0.0/24 table local", "link set lo down"]
)
def test_a_change_that_takes_the_route_away_drops_every_answer_by_it(host, change):
    ip(host, change)
    assert not_shared(host) == PEERS


def test_a_rule_for_every_destination_may_change_any_route(host):
    ip(host, "rule add from 192.0.2.0/24 lookup 100")
    assert not_shared(host) == PEERS


def test_a_notice_drops_only_its_own_ports_answers(lab, host):
    lab.unlink(8)
    lab.unlink(5)
    wait_until(lambda: 'notices_total{port="ibsim0:1"} 2' in cli(host, "metrics").stdout, "both")
    assert not_shared(host) == [IP]


@pytest.mark.parametrize("source", [None, OWN_IP])
def test_a_notice_ends_the_answers_by_ip_address_too(lab, source):
    daemon = lab.daemon(config={"sa": {"notices": True}})
    daemon.wait_for_notices()
    client = daemon.connect()
    assert client.path(IP, source) == client.path(IP, source) == lab.path(2, 5)
    lab.unlink(5)
    wait_until(lambda: client.resolve("node5").status == AcmStatus.ENODATA, "the notice")
    assert client.resolve(IP, source).status == AcmStatus.ENODATA


def test_a_path_by_lid_does_not_survive_the_ports_new_lid(lab):
    client, old = lab.daemon().connect(), lab.node(5).lid
    assert client.path(dlid=old).dgid == lab.node(5).gid
    lab.change_lid(5, 900)
    assert client.path("node5").dlid == 900
    assert client.resolve(dlid=old).status == AcmStatus.ENODATA
