# SPDX-License-Identifier: MIT
"""The lookups answered and the SA queries saved, against the relay's count of what the SA got."""

import re

import pytest

from client.probes import path_of, probe, sockaddr
from lab.rig import Attribute, Method, acm
from lab.rig.cli import ask, cli, query
from lab.rig.daemons import NO_REPEATS

NONE = {"kernel": 0, "stock": 0, "library": 0}


def answered_and_saved(daemon):
    savings = ask(daemon, "status")["savings"]
    return savings["answered"], savings["saved"]


@pytest.fixture
def daemon(shared_lab):
    shared_lab.sa.reset_counts()
    with shared_lab.daemon(2, NO_REPEATS) as daemon:
        daemon.wait_for_qos()
        yield daemon


def test_each_kind_of_client_is_counted_and_the_totals_are_the_sas(lab):
    lab.sa.reset_counts()
    daemon = lab.daemon(2, NO_REPEATS, sandbox=True)
    daemon.wait_for_qos()
    daemon.wait_for_multicast()
    for _ in range(3):
        daemon.run(["ib_acme", "-f", "i", "-d", lab.node(5).ip])
    cli(daemon, "query", "--no-table", "node5", "node6", "node6")
    for number, shim in (6, False), (7, True):
        ends = dict(source=sockaddr("127.0.0.1"), destination=sockaddr(lab.node(number).ip, 1))
        with probe(daemon, "addrinfo", shim=shim) as program:
            daemon.wait_until(lambda: path_of(program(call="resolve_route", **ends)), "a route")

    answered, saved = answered_and_saved(daemon)
    assert answered == NONE | {"stock": 4, "library": 4}
    assert saved == NONE | {"stock": 3, "library": 2}
    assert lab.sa.path_queries(2) == 8 - 5

    # Asking for the status may itself send a probe.
    def savings_once_level():
        savings = ask(daemon, "status")["savings"]
        return sum(savings["sent"].values()) == lab.sa.count(2) and savings

    savings = daemon.wait_until(savings_once_level, "the relay to count the same")
    assert savings["net"] == 8 - sum(savings["sent"].values())
    assert savings["sent"]["join"] == lab.sa.count(2, attribute=Attribute.MC_MEMBER_RECORD) > 0

    metrics = cli(daemon, "metrics").stdout
    for name, counts in ("lookups_answered", answered), ("sa_queries_saved", saved):
        assert re.search(f"HELP ibresolved_{name}_total .*shared table are left out", metrics)
        for client, count in counts.items():
            assert f'ibresolved_{name}_total{{client="{client}"}} {count}\n' in metrics


def test_status_says_that_table_hits_are_left_out_and_shows_a_loss(daemon):
    assert [query(daemon, "node9")["from_table"] for _ in range(2)] == [False, True]
    text = cli(daemon, "status").stdout
    left_out = r"library\); shared table hits are left out\n"
    assert re.search(rf"answered +1 lookup \(0 kernel, 0 stock, 1 {left_out}", text)
    assert re.search(rf"saved +0 SA queries \(0 kernel, 0 stock, 0 {left_out}", text)
    assert re.search(r"net gain +-\d+ \(1 answered, less \d+ sent\)", text)


def test_lookups_that_share_a_query_save_all_but_one(shared_lab, daemon):
    with daemon.connect() as client:
        assert all(reply.path for reply in client.pipeline([acm.request("node9")] * 10))
    answered, saved = answered_and_saved(daemon)
    assert (sum(answered.values()), sum(saved.values())) == (10, 9)
    assert shared_lab.sa.path_queries(2) == 1


def test_lookups_that_a_bulk_query_answers_are_saved(shared_lab, daemon):
    with daemon.connect() as client:
        replies = client.pipeline(acm.request(f"node{number}") for number in range(3, 65))
    assert all(reply.path for reply in replies)
    answered, saved = answered_and_saved(daemon)
    single = shared_lab.sa.count(2, Method.GET, Attribute.PATH_RECORD)
    assert (sum(answered.values()), sum(saved.values())) == (62, 62 - single)
    assert single < 62
    assert shared_lab.sa.count(2, Method.GET_TABLE, Attribute.PATH_RECORD) == 1


def test_a_refused_lookup_that_comes_again_counts_once_and_pays_for_its_query(shared_lab, daemon):
    ip = shared_lab.node(9).ip
    with daemon.connect_as_librdmacm() as client:
        assert not client.path(ip, tid=0, flags=acm.NODELAY)
        daemon.wait_until(lambda: ask(daemon, "cache")["paths"], "the prefetch")
        assert client.path(ip, tid=0)
    assert answered_and_saved(daemon) == (NONE | {"stock": 1}, NONE)
    assert shared_lab.sa.path_queries(2) == 1


def test_checks_failures_and_warming_save_nothing(daemon):
    for _ in "cold", "cached":
        cli(daemon, "warm", "node[3-5]")
        cli(daemon, "flush", "node3")
        cli(daemon, "explain", "node6")
        cli(daemon, "env", "ucx", "node7")
        cli(daemon, "query", "lid:900", status=1)
    cli(daemon, "verify")
    cli(daemon, "doctor", "node6", status=(0, 1))
    assert answered_and_saved(daemon) == (NONE, NONE)

    # The first use of a warmed path has taken one query, as it would with no daemon.
    cli(daemon, "query", "--no-table", "--verify", "node4", "node4", "node4")
    assert answered_and_saved(daemon) == (NONE | {"library": 3}, NONE | {"library": 2})
    cli(daemon, "query", "--timing", "node4")
    assert answered_and_saved(daemon) == (NONE | {"library": 4}, NONE | {"library": 3})
