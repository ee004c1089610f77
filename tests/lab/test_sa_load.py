# SPDX-License-Identifier: MIT
"""What the daemon asks of the SA, counted on the wire."""

import statistics

import pytest

from lab.rig import AcmStatus, Attribute, Lab, Method, Status, acm, wait_until
from lab.rig.acm import NODELAY, QUERY_SA, request
from lab.rig.cli import cli, status_now

PATIENT = {"server": {"timeout": "60s"}}
# Single queries wait for a bulk query for half of this.
WAITS_FOR_BULK = PATIENT | {"sa": {"timeout": "30s"}}


@pytest.fixture(scope="module")
def big_fabric():
    with Lab(900) as lab:
        yield lab, {path.dgid: path for path in lab.paths(2)}


@pytest.fixture
def big(big_fabric, request):
    """A bulk query pays from about 120 misses, and on a subnet this small it is sent at once."""
    lab, paths = big_fabric
    lab.sa.reset_counts()
    config = getattr(request, "param", WAITS_FOR_BULK)
    with lab.daemon(config=config) as daemon, daemon.connect() as client:

        def resolve(numbers):
            gids = [f"fe80::10:{2 * n - 1:x}" for n in numbers]
            replies = client.pipeline(acm.request(dgid=gid) for gid in gids)
            assert [reply.path for reply in replies] == [paths[gid] for gid in gids]

        yield lab, resolve


def bulk_queries(lab):
    return lab.sa.count(2, Method.GET_TABLE, Attribute.PATH_RECORD)


def test_equal_lookups_share_one_query(lab):
    daemon = lab.daemon()
    clients = [daemon.connect() for _ in range(50)]
    with daemon.frozen():
        for client, ends in zip(clients, [["node5"], ["127.1.0.5", "127.0.0.1"]] * 25):
            client.send(request(*ends))
    assert {client.receive().path for client in clients} == {lab.path(2, 5)}
    assert lab.sa.path_queries(2) == 1


def test_a_thousand_requests_for_an_absent_port_are_one_query(lab):
    client = lab.daemon(config={"paths": {"failure_age": "10m"}}).connect()
    assert {client.resolve(dgid="fe80::dead").status for _ in range(1000)} == {AcmStatus.ENODATA}
    assert lab.sa.path_queries(2) == 1


def test_a_failed_path_keeps_the_hosts_files_mapping(lab):
    client = lab.daemon(config={"paths": {"failure_age": 0}}).connect()
    with lab.sa.refuse(Status.NO_RECORDS, to=[5]):
        assert client.resolve("node5").status == AcmStatus.ENODATA
    assert client.path("node5") == lab.path(2, 5)


def test_the_window_is_never_exceeded(new_lab):
    lab = new_lab(64)
    config = PATIENT | {"sa": {"max_window": 3, "bulk": False}}
    with lab.sa.delay(0.002):
        replies = lab.daemon(config=config).connect().pipeline(request(n.ip) for n in lab.nodes)
    assert all(reply.path for reply in replies)
    assert lab.sa.most_outstanding(2) == 3


@pytest.mark.parametrize("fault", ["drop", "busy", "duplicate"])
def test_a_troubled_sa_still_gives_right_answers(new_lab, fault):
    lab = new_lab(24)
    config = PATIENT | {"sa": {"retries": 10, "timeout": "600ms"}}
    client = lab.daemon(config=config).connect()
    with getattr(lab.sa, fault)(attribute=Attribute.PATH_RECORD, probability=0.25) as trouble:
        replies = client.pipeline(request(node.ip) for node in lab.nodes[2:])
    assert trouble.hits > 0
    assert [reply.path for reply in replies] == [lab.path(2, node) for node in lab.nodes[2:]]
    assert lab.sa.path_queries(2) <= len(replies) + 2 * trouble.hits


def test_dead_destinations_do_not_hold_up_a_live_one(lab):
    client = lab.daemon(config=PATIENT | {"sa": {"retries": 10}}).connect()
    assert client.path("node3")
    with lab.sa.drop(to=[5, 6, 7]):
        client.send(b"".join(request(f"node{n}", tid=n) for n in (5, 6, 7, 8)))
        first = client.receive()
    assert (first.tid, first.path) == (8, lab.path(2, 8))


def test_a_silent_sa_is_left_alone_until_a_probe_finds_it(lab):
    daemon = lab.daemon(config={"sa": {"timeout": "300ms"}})
    client = daemon.connect()
    with lab.opensm.frozen():
        assert client.resolve("node5").status == AcmStatus.ETIMEDOUT
        daemon.wait_for_log("does not answer")
        before = lab.sa.path_queries(2)
        replies = client.pipeline(request(dlid=lid) for lid in range(1, 1000))
        assert {reply.status for reply in replies} == {AcmStatus.ETIMEDOUT}
        assert lab.sa.path_queries(2) == before
    daemon.wait_for_log("answers again")
    assert client.path("node5") == lab.path(2, 5)


def test_a_waiting_client_goes_before_prefetches(new_lab):
    lab = new_lab(64)
    client = lab.daemon(config=PATIENT | {"sa": {"bulk": False, "max_window": 2}}).connect()
    with lab.sa.delay(0.2):
        client.pipeline(request(node.ip, flags=NODELAY) for node in lab.nodes[2:-1])
        assert client.path("node64")
        assert lab.sa.path_queries(2) < 30


def test_a_burst_becomes_one_bulk_query(big):
    lab, resolve = big
    resolve(range(3, 901))
    assert bulk_queries(lab) == 1
    assert lab.sa.path_queries(2) < 300  # single ones go on while it asks for the subnet's size


def test_on_a_large_subnet_a_slow_sa_admits_the_bulk_query_in_the_end(new_lab):
    lab = new_lab(2048)
    paths = lab.paths(2)
    client = lab.daemon(config=WAITS_FOR_BULK).connect()
    with lab.sa.delay(0.01):
        replies = client.pipeline(request(dgid=path.dgid) for path in paths)
    assert [reply.path for reply in replies] == paths
    assert bulk_queries(lab) == 1


def test_a_small_job_on_a_big_fabric_sends_no_bulk_query(big):
    lab, resolve = big
    resolve(range(3, 103))
    assert (bulk_queries(lab), lab.sa.path_queries(2)) == (0, 100)


def test_one_lookup_after_another_justifies_a_bulk_query_too(big):
    lab, resolve = big
    for number in range(3, 400):
        resolve([number])
    assert bulk_queries(lab) == 1
    assert lab.sa.path_queries(2) < 300  # and while the bulk query is under way


@pytest.mark.parametrize(
    "big, fault",
    [(WAITS_FOR_BULK, "refused"), (WAITS_FOR_BULK, "cut short"), (PATIENT, "lost")],
    indirect=["big"],
    ids=["refused", "cut short", "lost"],
)
def test_single_queries_make_up_for_a_bulk_query(big, fault):
    lab, resolve = big
    faults = {
        "refused": lab.sa.refuse_bulk_queries,
        "cut short": lambda: lab.sa.cut_bulk_replies(3.5),
        "lost": lambda: lab.sa.drop(method=Method.GET_TABLE),
    }
    with faults[fault]() as struck:
        resolve(range(3, 400))
    assert struck.hits == bulk_queries(lab) >= 1


def test_verify_after_warm_takes_a_bulk_query_too(big_fabric):
    lab, _ = big_fabric
    with lab.daemon(config=WAITS_FOR_BULK) as daemon:
        cli(daemon, "warm", "node[3-900]")
        lab.sa.reset_counts()
        cli(daemon, "verify")
    assert (bulk_queries(lab), lab.sa.path_queries(2)) == (1, 1)


def test_a_bulk_query_is_not_asked_for_in_another_partition(new_lab):
    lab = new_lab(64, partitions="Default=0x7fff : ALL=full ; blue=0x12 : ALL_CAS=full ;")
    client = lab.daemon(config=PATIENT).connect()
    replies = client.pipeline(request(dgid=node.gid, pkey=0x8012) for node in lab.nodes)
    assert all(reply.path for reply in replies)
    assert bulk_queries(lab) == 0
    assert "ERR 1F" not in lab.opensm.log


def test_an_sa_that_ignores_bulk_queries_is_asked_no_more_until_it_changes(new_lab):
    lab = new_lab(128)
    # Path queries that were held for a size query would wait 30 s, far past their deadline.
    daemon = lab.daemon(config={"server": {"timeout": "20s"}, "sa": {"timeout": "60s"}})
    client = daemon.connect()

    def launch():
        cli(daemon, "flush")
        lab.sa.reset_counts()
        assert all(reply.path for reply in client.pipeline(request(n.ip) for n in lab.nodes[2:]))
        return lab.sa.count(2, attribute=Attribute.LINK_RECORD) + bulk_queries(lab)

    with lab.sa.filtering():
        assert launch() > 0
        daemon.wait_for_log("ignores bulk")
        assert launch() == 0
        assert "ignores bulk" in cli(daemon, "status").stdout
    lab.restart_opensm()
    wait_until(lambda: status_now(daemon)["ports"][0]["sa"]["bulk"] == "on", "the port event")
    assert launch() > 0
    assert daemon.log.count("ignores bulk") == 1


def test_a_constant_delay_opens_the_window(new_lab):
    lab = new_lab(128)
    client = lab.daemon(config=PATIENT | {"sa": {"timeout": "30s", "bulk": False}}).connect()
    with lab.sa.delay(2):  # so long that a busy machine does not make it vary
        assert all(reply.path for reply in client.pipeline(request(n.ip) for n in lab.nodes[2:]))
    assert lab.sa.most_outstanding(2) > 32


def test_a_real_queue_closes_it(new_lab):
    lab = new_lab(256)
    client = lab.daemon(config=PATIENT | {"sa": {"timeout": "30s", "bulk": False}}).connect()
    service_time = 0.02
    with lab.sa.queue(service_time) as queue:
        assert all(reply.path for reply in client.pipeline(request(n.ip) for n in lab.nodes[2:]))
        # With no daemon, the median query would find 127 others before it.
        assert statistics.median(queue.waits) < 8 * service_time
    assert lab.sa.path_queries(2) == 254


def test_many_query_sa_requests_for_one_path_are_merged(lab):
    client = lab.daemon().connect()
    replies = client.pipeline([request(dgid=lab.node(5).gid, flags=QUERY_SA)] * 300)
    assert {reply.path for reply in replies} == {lab.path(2, 5)}
    assert 1 <= lab.sa.path_queries(2) <= 3


def test_many_daemons_on_one_sm(new_lab):
    lab = new_lab(40)
    config = PATIENT | {"sa": {"timeout": "30s", "notices": True}}
    daemons = [lab.daemon(node, config) for node in lab.nodes[1:]]
    for daemon in daemons:
        daemon.wait_for_notices()
    clients = [daemon.connect() for daemon in daemons]
    for client in clients:
        client.send(b"".join(request(dgid=n.gid, tid=n.number) for n in lab.nodes))
    for daemon, client in zip(daemons, clients):
        expected = {path.dgid: path for path in lab.paths(daemon.node)}
        found = {reply.tid: reply.path for reply in (client.receive() for _ in lab.nodes)}
        assert found == {node.number: expected[node.gid] for node in lab.nodes}
    assert lab.sa.path_queries() < len(daemons) * len(lab.nodes) * 0.75

    lab.unlink(40)
    for client in clients[:-1]:
        wait_until(lambda: not client.path("node40"), "every daemon to hear of it")
