# SPDX-License-Identifier: MIT
"""An answer is what the SA would say, or said within paths.max_age with no sign of change."""

import re

import pytest

from lab.rig import AcmStatus, Attribute, Method, wait_until
from lab.rig.acm import NODELAY, QUERY_SA, message, record, request, PATH
from lab.rig.cli import cli
from lab.rig.daemons import merged

NOTICES = {"sa": {"notices": True}}
QOS = "qos-ulps\ndefault : 0\nany, service-id 0x1234 : {}\nend-qos-ulps"
QOS_CLASSES = """
qos-levels
    qos-level
        name: default
        sl: 1
    end-qos-level
    qos-level
        name: gold
        sl: 5
    end-qos-level
end-qos-levels
qos-match-rules
    qos-match-rule
        qos-class: 7
        qos-level-name: gold
    end-qos-match-rule
end-qos-match-rules
"""


def subscribed(lab, config=None, **options):
    daemon = lab.daemon(config=merged(NOTICES, config or {}), **options)
    daemon.wait_for_notices()
    return daemon


def cached(client, *ends, **hint):
    return client.path(*ends, flags=NODELAY, **hint)


def follows(client, lab, node, **hint):
    """Waits until the daemon agrees with the SA. Only an event can be the cause: max_age is 10m."""
    expected = lab.path(2, node, **hint)
    wait_until(lambda: client.path(f"node{node}", **hint) == expected, f"the path to node{node}")
    return expected


# Constraints


@pytest.mark.parametrize(
    "hint",
    [
        {"sl": 3},
        {"mtu": 0x83},
        {"mtu": 0x44},
        {"mtu": 0x03},
        {"mtu": 0x04},
        {"mtu": 0x85},
        {"rate": 0x43},
        {"rate": 0x02},
        {"rate": 0x87},
        {"tclass": 32},
    ],
    ids=str,
)
def test_a_constraint_is_asked_of_the_sa_and_cached_apart(shared_lab, hint):
    with shared_lab.daemon() as daemon, daemon.connect() as client:
        plain = shared_lab.path(2, 9)
        assert client.path("node9") == plain
        assert client.path("node9", **hint) == shared_lab.path(2, 9, **hint)
        assert client.counters()["route_query"] == 2
        assert cached(client, "node9") == plain


def test_limited_and_full_membership(new_lab):
    lab = new_lab(
        partitions="Default=0x7fff : ALL=limited, SELF=full, 0x100009=full ;"
        "blue=0x12 : 0x100003=full, 0x10000b=limited ;"
    )
    client = lab.daemon().connect()
    to_full_member = lab.path(2, 5, pkey=0x7FFF)
    assert to_full_member.pkey == 0x7FFF
    assert client.path("node5") == client.path("node5", pkey=0xFFFF) == to_full_member
    assert client.resolve("node7").status == AcmStatus.ENODATA
    assert client.resolve("node6", pkey=0xFFFF).status == AcmStatus.ENODATA

    # The daemon has no address in this partition.
    in_blue = lab.path(2, 6, pkey=0x8012)
    assert client.path("node6") == client.path(dgid=lab.node(6).gid, pkey=0x0012) == in_blue
    assert client.path("127.1.0.6", "127.0.0.1", pkey=0x8012) == in_blue
    assert client.resolve("node5", pkey=0x8012).status == AcmStatus.ENODATA


def test_service_ids_count_when_the_sa_has_qos(new_lab):
    lab = new_lab(qos=QOS.format(3))
    client = lab.daemon().connect()
    assert client.path("node5").sl == 0
    assert client.path("node5", service_id=0x1234) == lab.path(2, 5, service_id=0x1234)
    assert client.path("node5", service_id=0x1234).sl == 3
    assert client.path("node5", service_id=0x1235).sl == 0


def test_service_ids_share_one_entry_without_qos(lab):
    daemon = lab.daemon()
    daemon.wait_for_qos()
    client = daemon.connect()
    assert {client.path("node5", service_id=n) for n in range(20)} == {lab.path(2, 5)}
    assert lab.sa.path_queries(2) == 1


def test_qos_classes(new_lab):
    lab = new_lab(qos=QOS_CLASSES)
    client = lab.daemon().connect()
    assert client.path("node5", qos_class=7) == lab.path(2, 5, qos_class=7)
    assert [client.path("node5", qos_class=n).sl for n in (7, 0, 6)] == [5, 1, 1]


def test_lmc_2(new_lab):
    lab = new_lab(lmc=2)
    client = lab.daemon().connect()
    own, peer = lab.node(2).lid, lab.node(5).lid
    assert client.path("node5") == lab.path(2, 5)
    for offset in range(4):
        assert client.path("node5", slid=own + offset) == lab.path(2, 5, slid=own + offset)
        assert client.path(dlid=peer + offset) == lab.path(2, dlid=peer + offset)
    assert cached(client, "node5") == lab.path(2, 5)
    assert client.resolve("node5", slid=own + 4).status == AcmStatus.ESRCADDR


def test_alias_guids(lab):
    client = subscribed(lab).connect()
    theirs = lab.node(5).add_alias_guid(0x0200_0000_0000_0505)
    ours = lab.node(2).add_alias_guid(0x0200_0000_0000_0202)
    found = wait_until(lambda: client.path(dgid=theirs, sgid=ours), "our alias to be known")
    assert found == lab.path(2, theirs, sgid=ours)
    assert (found.sgid, found.dgid) == (ours, theirs)
    assert client.path(dgid=theirs) == lab.path(2, theirs)


def test_subnet_prefixes(new_lab):
    lab = new_lab(opensm_options={"subnet_prefix": "0xfec0000000000001"})
    client = lab.daemon().connect()
    assert client.path("node5") == lab.path(2, 5)
    assert client.path(dgid="fe80::10:9") == lab.path(2, "fe80::10:9")
    assert client.resolve(dgid="fec0:0:0:2::10:9").status == AcmStatus.ENODATA


# Changes that are signalled


def test_a_notice_voids_one_peer_alone(lab):
    client = subscribed(lab).connect()
    gone, kept = client.path("node5"), client.path("node6")
    assert client.path(dlid=gone.dlid) == gone
    lab.unlink(5)
    assert follows(client, lab, 5) is None
    assert client.path(dlid=gone.dlid) is None
    assert cached(client, "node6") == kept
    assert lab.sa.count(2, Method.REPORT_RESP) >= 1


def test_a_returning_peer_is_not_hidden_by_its_failure(lab):
    client = subscribed(lab, {"paths": {"failure_age": "10m"}}).connect()
    lab.unlink(5)
    assert client.resolve("node5").status == AcmStatus.ENODATA
    lab.relink(5)
    assert follows(client, lab, 5)


def test_a_leaf_switch_lost_and_back(lab):
    client = subscribed(lab, {"paths": {"failure_age": "10m"}}).connect()
    assert client.path("node5") and client.path("node6")
    lab.unlink(lab.node(5).leaf)
    assert [follows(client, lab, n) for n in (5, 6)] == [None, None]
    lab.relink(lab.node(5).leaf)
    assert all(follows(client, lab, n) for n in (5, 6))


def test_our_own_cable(lab):
    client = subscribed(lab).connect()
    assert client.path("node5")
    lab.unlink(2)
    wait_until(lambda: client.resolve("node5").status == AcmStatus.ESRCADDR, "the port to be down")
    lab.change_lid(5, 900)
    lab.relink(2)
    assert wait_until(lambda: client.path("node5"), "the port to be up").dlid == 900


def test_an_sm_restart_with_new_lids(lab):
    client = subscribed(lab).connect()
    old = {n: client.path(f"node{n}") for n in range(3, 9)}
    lab.restart_opensm(new_lids=True)
    assert all(follows(client, lab, n) != path for n, path in old.items())
    wait_until(lambda: lab.subscriptions(2) == 2, "the subscriptions to be renewed")


def test_failover_to_a_standby(lab):
    lab.start_standby(8)
    client = subscribed(lab).connect()
    old = client.path("node6")
    lab.change_lid(6, 900)
    assert client.path("node6") == old
    lab.fail_over()
    assert follows(client, lab, 6) != old
    assert client.path("node5")
    wait_until(lambda: lab.subscriptions(2) == 2, "subscriptions at the new SM")
    lab.unlink(5)
    assert follows(client, lab, 5) is None


def test_a_late_table_cannot_undo_a_notice(new_lab):
    lab = new_lab(64)
    client = subscribed(lab, {"server": {"timeout": "60s"}, "sa": {"timeout": "30s"}}).connect()
    burst = [request(node.ip) for node in lab.nodes[2:-1]]
    with lab.sa.delay(2, method=Method.GET_TABLE) as late:
        client.send(b"".join(burst))
        wait_until(lambda: late.hits, "the bulk query to be under way")
        lab.unlink(64)
        wait_until(lambda: lab.sa.count(2, Method.REPORT_RESP), "the notice to be taken")
    assert all(client.receive().path for _ in burst)
    assert client.resolve("node64").status == AcmStatus.ENODATA


def test_an_edit_of_our_partitions(new_lab):
    with_blue = "Default=0x7fff : ALL=full ; blue=0x12 : ALL=full ;"
    lab = new_lab()
    client = subscribed(lab).connect()
    assert client.resolve("node5", pkey=0x8012).status == AcmStatus.ESRCADDR
    lab.set_partitions(with_blue)
    assert follows(client, lab, 5, pkey=0x8012)
    lab.set_partitions("Default=0x7fff : ALL=full ;")
    wait_until(lambda: client.resolve("node5", pkey=0x8012).status == AcmStatus.ESRCADDR, "refusal")


def test_without_verbs_the_port_is_polled(lab):
    daemon = lab.daemon(env={"IBLAB_NO_VERBS": "1"})
    client = daemon.connect()
    assert client.path("node5")
    lab.restart_opensm(new_lids=True)
    assert follows(client, lab, 5)
    assert daemon.log.count("no verbs") == 1


# Changes that are silent


def test_the_maximum_age_catches_a_new_lid(lab):
    client = lab.daemon(config={"paths": {"max_age": "1s"}}).connect()
    assert client.path("node5").dlid != 900
    lab.change_lid(5, 900)
    assert follows(client, lab, 5).dlid == 900


def test_the_maximum_age_catches_qos_and_partition_edits(new_lab):
    lab = new_lab(qos=QOS.format(3), partitions="Default=0x7fff : ALL=full ; b=0x12 : ALL=full ;")
    client = lab.daemon(config={"paths": {"max_age": "1s"}}).connect()
    assert client.path("node5", service_id=0x1234).sl == 3
    assert client.path("node6", pkey=0x8012)
    lab.set_qos(QOS.format(4))
    lab.set_partitions("Default=0x7fff : ALL=full ; b=0x12 : 0x100003=full ;")
    assert follows(client, lab, 5, service_id=0x1234).sl == 4
    assert follows(client, lab, 6, pkey=0x8012) is None


def test_one_changed_sl_casts_doubt_on_every_path(new_lab):
    lab = new_lab(qos=QOS.format(3))
    client = lab.daemon().connect()
    assert [client.path(f"node{n}", service_id=0x1234).sl for n in (5, 6)] == [3, 3]
    lab.set_qos(QOS.format(4))
    assert client.path(dgid=lab.node(5).gid, service_id=0x1234, flags=QUERY_SA).sl == 4
    assert client.path("node6", service_id=0x1234).sl == 4


def test_a_path_in_use_is_refreshed_ahead_and_no_other(lab):
    client = lab.daemon(config={"paths": {"max_age": "4s"}}).connect()
    assert client.path("node6") and client.path("node5")
    with lab.sa.delay(0, "query", to=[6]) as unused, lab.sa.delay(0, "query", to=[5]) as used:
        misses = []

        def has_more_queries_than_misses():
            misses.append(cached(client, "node5") is None)
            return used.hits > sum(misses)

        wait_until(has_more_queries_than_misses, "a refresh")
    assert unused.hits == 0


@pytest.mark.parametrize("whole_record", [False, True], ids=["by GID", "as ib_acme -v asks"])
def test_query_sa_repairs_the_cache(lab, whole_record):
    client = lab.daemon().connect()
    old = client.path("node5")
    lab.change_lid(5, 900)
    assert client.path("node5") == old
    if whole_record:
        assert client.ask(message(record(QUERY_SA, PATH, bytes(old)))).path is None
    else:
        assert client.path(dgid=old.dgid, flags=QUERY_SA).dlid == 900
    assert client.path("node5") == lab.path(2, 5)


# An SA that does not answer


def test_stale_answers_last_only_while_the_sa_is_silent(lab):
    daemon = lab.daemon(config={"paths": {"max_age": "1s"}, "sa": {"timeout": "500ms"}})
    client = daemon.connect()
    old = client.path("node5")
    lab.change_lid(5, 900)
    with lab.sa.drop(node=2):
        assert client.resolve("node6").status == AcmStatus.ETIMEDOUT
        daemon.wait_for_log("does not answer")
        assert client.path("node5") == old
        assert client.resolve(dgid=old.dgid, flags=QUERY_SA).status == AcmStatus.ETIMEDOUT
    daemon.wait_for_log("answers again")
    assert client.path("node5").dlid == 900
    assert client.path("node6") == lab.path(2, 6)


def test_stale_answers_end(lab):
    paths = {"max_age": "1s", "serve_stale": "4s"}
    daemon = lab.daemon(config={"paths": paths, "sa": {"timeout": "200ms"}})
    client = daemon.connect()
    assert client.path("node5")
    with lab.opensm.frozen():
        wait_until(lambda: not client.path("node5"), "the stale answer to end")
        assert re.search(
            r"^ibresolved_stale_answers_total [1-9]", cli(daemon, "metrics").stdout, re.M
        )


def test_no_stale_answer_after_a_port_event(lab):
    daemon = lab.daemon(config={"sa": {"timeout": "200ms"}})
    client = daemon.connect()
    assert client.path("node5")
    with lab.sa.drop(node=2):
        lab.restart_opensm()
        daemon.wait_for_log("does not answer")
        assert client.resolve("node5").status == AcmStatus.ETIMEDOUT


def test_paths_are_checked_again_after_an_outage(lab):
    daemon = lab.daemon(config={"sa": {"timeout": "500ms"}})
    client = daemon.connect()
    assert client.path("node5")
    with lab.sa.drop(node=2):
        assert not client.path("node6")
        daemon.wait_for_log("does not answer")
        lab.unlink(5)
    daemon.wait_for_log("answers again")
    assert client.resolve("node5").status == AcmStatus.ENODATA


# Subscriptions


def test_only_a_setting_subscribes_and_the_log_then_gives_the_risk(lab):
    daemon = lab.daemon()
    daemon.wait_for_multicast()
    assert lab.sa.count(2, attribute=Attribute.INFORM_INFO) == 0
    assert "OSM_UMAD_MAX_PENDING" not in daemon.log
    daemon.reload(NOTICES)
    daemon.wait_for_notices()
    assert daemon.log.count("OSM_UMAD_MAX_PENDING") == 1


def test_paths_from_before_a_subscription_are_checked_again(lab):
    with lab.sa.busy(attribute=Attribute.INFORM_INFO):
        daemon = lab.daemon(config=NOTICES)
        assert daemon.connect().path("node5")
        lab.unlink(5)
    daemon.wait_for_notices()
    assert daemon.connect().resolve("node5").status == AcmStatus.ENODATA


def test_subscriptions_are_withdrawn_on_exit_and_by_the_setting(lab):
    daemon = subscribed(lab)
    daemon.reload({"sa": {"notices": False}})
    wait_until(lambda: lab.subscriptions(2) == 0, "the withdrawal")
    daemon.reload({"sa": {"notices": True}})
    wait_until(lambda: lab.subscriptions(2) == 2, "new subscriptions")
    daemon.stop()
    wait_until(lambda: lab.subscriptions(2) == 0, "the withdrawal on exit")


def test_failing_to_subscribe_is_harmless(lab):
    with lab.sa.refuse(0x0200, attribute=Attribute.INFORM_INFO):
        daemon = lab.daemon(config=NOTICES)
        daemon.wait_for_log("refuses to send notices")
        assert daemon.connect().path("node5") == lab.path(2, 5)
    with lab.node(3).sa_client(reports=True):
        other = lab.daemon(3, NOTICES)
        assert other.connect().path("node5") == lab.path(3, 5)
        assert "another program takes the SA's notices" in other.log
