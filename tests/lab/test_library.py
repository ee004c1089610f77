# SPDX-License-Identifier: MIT
"""libibresolve and its libacm functions, called from C, against both daemons."""

import errno
import socket
import struct

import pytest

from client.probes import hint, probe, sockaddr
from lab.rig import BUILD, PathRecord, wait_until
from lab.rig.paths import built

NAME, IPV4, GID, LID = 1, 2, 4, 5
NODELAY, QUERY_SA, NO_TABLE = 1, 2, 4
ACM_QUERY_SA, ACM_NODELAY = 1 << 31, 1 << 30
RESOLVE_COUNTER = 1
EPOLL_EXAMPLE = BUILD / "client/examples/epoll-resolve"


@pytest.fixture(scope="module", params=["ibresolved", "ibacm", "ibacm over tcp"])
def server(request, shared_lab):
    if request.param == "ibresolved":
        started = shared_lab.daemon(2)
    else:
        started = shared_lab.ibacm(2, {"server_mode": "loop" if "tcp" in request.param else "unix"})
    with started:
        yield started


@pytest.fixture
def library(server):
    with probe(server, "library") as ask:
        yield ask


@pytest.fixture
def libacm(server, library):
    over_unix = server.socket_path.exists()
    where = server.socket_path if over_unix else "127.0.0.1"
    assert library(call="acm_connect", to=where) == {"error": 0}
    return library


def path_of(answer):
    assert answer["error"] == 0, errno.errorcode[answer["error"]]
    return PathRecord.from_bytes(bytes.fromhex(answer["path"]))


def test_every_kind_of_destination_gives_the_sa_s_path(shared_lab, library):
    own, node = shared_lab.node(2), shared_lab.node
    for number, request in {
        10: dict(to=node(10).ip),
        11: dict(to=node(11).ip, source=own.ip),
        12: dict(to="node12", source="NODE2"),
        13: dict(to=node(13).gid, to_type=GID),
        14: dict(to=node(14).gid, to_type=GID, source=own.gid, source_type=GID),
        15: dict(to=node(15).lid, to_type=LID, source=own.lid, source_type=LID),
        16: dict(hint=hint(dgid=node(16).gid, pkey=0xFFFF)),
        17: dict(to=node(17).ip, hint=hint(pkey=0x7FFF)),
        18: dict(to=node(18).gid, to_type=GID, flags=QUERY_SA),
    }.items():
        first, again = (library(call="path", **request) for _ in range(2))
        assert path_of(first) == shared_lab.path(2, number), request
        assert first["route_flags"] == 0x2B
        assert again | {"from_table": 0} == first | {"from_table": 0}


def test_the_chosen_source_is_returned(library):
    expected = struct.pack("=I4x64s", IPV4, socket.inet_aton("127.0.0.1"))
    assert library(call="path", to="127.1.0.20")["source"] == expected.hex()


def test_failures_are_told_apart(library):
    def outcome(**request):
        answer = library(call="path", **request)
        return answer["error"], answer["status"]

    assert outcome(to="fe80::dead", to_type=GID) == (errno.ENODATA, 3)
    assert outcome(to="fe80::dead", to_type=GID, flags=QUERY_SA) == (errno.ENODATA, 3)
    assert outcome(to="127.1.0.9", source="127.2.0.2") == (errno.EADDRNOTAVAIL, 7)
    assert outcome(to="127.1.0.21", flags=NODELAY) == (errno.ENODATA, 3)
    wait_until(lambda: outcome(to="127.1.0.21", flags=NODELAY) == (0, 0), "the started lookup")


def test_a_hint_is_met_or_refused(library):
    """ibacm ignores it, and offers a path in the default partition."""
    answer = library(call="path", to="127.1.0.9", hint=hint(pkey=0x8055))
    assert answer["error"] in (errno.EADDRNOTAVAIL, errno.EPROTO)


def test_query_sa_always_asks_the_sa(shared_lab, library):
    request = dict(call="path", to=shared_lab.node(22).gid, to_type=GID)
    library(**request)
    before = shared_lab.sa.path_queries(2)
    for _ in range(3):
        assert library(**request, flags=QUERY_SA)["error"] == 0
    assert shared_lab.sa.path_queries(2) >= before + 3


def test_a_batch_beyond_the_window_is_right(shared_lab, library):
    by_gid = {path.dgid: path for path in shared_lab.paths(2)}
    expected = [by_gid[node.gid] for node in shared_lab.nodes]
    answer = library(call="batch", count=3000, nodes=64)
    assert answer["error"] == 0
    for index, result in enumerate(answer["results"]):
        if index % 64 != 1:  # node2: ibacm makes up its own loopback path
            assert path_of(result) == expected[index % 64]


def resolve_in_epoll_loop(server, destinations):
    """Returns the exit status and the lines of the example, which uses a queue."""
    command = [str(built(EPOLL_EXAMPLE)), *destinations]
    ended = server.run(command, check=False, env={"IBRESOLVE_TIMEOUT_MS": "30000"})
    assert ended.stderr == ""
    return ended.returncode, ended.stdout.splitlines()


def test_an_epoll_loop_gets_each_path_once(shared_lab, server):
    """There are more requests than the queue holds. ibacm makes up its own path to node2."""
    by_gid = {path.dgid: path for path in shared_lab.paths(2)}
    nodes = [node for node in shared_lab.nodes if node.gid != shared_lab.node(2).gid] * 40
    expected = [f"{node.ip}: DLID {node.lid}, SL {by_gid[node.gid].sl}" for node in nodes]
    status, lines = resolve_in_epoll_loop(server, [node.ip for node in nodes])
    assert (status, sorted(lines)) == (0, sorted(expected))


def test_counters_count(library):
    before = library(call="counters")["counters"]
    library(call="path", to="127.1.0.9", flags=NO_TABLE)
    after = library(call="counters")["counters"]
    assert len(after) == 7 and after[RESOLVE_COUNTER] == before[RESOLVE_COUNTER] + 1
    assert len(library(call="counters", index=1)["counters"]) == 7
    assert library(call="counters", index=2)["error"] == errno.ENOENT


def test_endpoints_are_listed(shared_lab, libacm):
    endpoint = libacm(call="endpoint", index=1)
    assert (endpoint["port"], endpoint["pkey"], endpoint["provider"]) == (1, 0xFFFF, "ibacmp")
    assert endpoint["guid"] >> 8 == shared_lab.node(2).guid >> 8  # the adapter's, not the port's
    assert {"node2", "127.0.0.1"} <= set(endpoint["addresses"])
    assert libacm(call="endpoint", index=2) == {"error": errno.ENOENT}
    assert libacm(call="acm_endpoint", index=1, port=1) == endpoint
    assert libacm(call="acm_endpoint", index=1, port=2) == {"error": errno.EINVAL}


def test_libacm_resolves(shared_lab, libacm):
    node = shared_lab.node(9)
    for request in (
        dict(call="acm_name", source="node2", to="node9"),
        dict(call="acm_ip", to=sockaddr(node.ip)),
        dict(call="acm_ip", source=sockaddr("127.0.0.1"), to=sockaddr(node.ip), flags=ACM_NODELAY),
        dict(call="acm_path", hint=hint(dgid=node.gid)),
        dict(call="acm_path", hint=hint(dlid=node.lid), flags=ACM_QUERY_SA),
    ):
        assert path_of(libacm(**request)) == shared_lab.path(2, 9), request


def test_libacm_keeps_its_errors(libacm):
    assert libacm(call="acm_path", hint=hint(dgid="fe80::dead"))["error"] == errno.ENODATA
    assert libacm(call="acm_path", hint=hint())["error"] == errno.EADDRNOTAVAIL
    assert libacm(call="acm_name", source="stranger", to="node9")["error"] == errno.EADDRNOTAVAIL
    assert libacm(call="acm_name", source="node2", to="x" * 64)["error"] == errno.EINVAL


def test_libacm_reads_counters(libacm):
    assert libacm(call="acm_counters") == libacm(call="counters")
    of_endpoint = libacm(call="counters", index=1)
    assert libacm(call="acm_counters", index=1) == of_endpoint
    assert libacm(call="acm_counters", type=NAME, source=b"node2") == of_endpoint
    assert libacm(call="acm_counters", type=IPV4, source=sockaddr("127.0.0.1")) == of_endpoint
    assert libacm(call="acm_counters", type=NAME, source=b"other")["error"] == errno.EADDRNOTAVAIL


def test_libacm_needs_a_daemon(shared_lab, library):
    absent = shared_lab.folder / "absent"
    assert library(call="acm_connect", to=absent) == {"error": errno.ECONNREFUSED}
    assert library(call="acm_counters")["error"] == errno.ENOTCONN


def test_ibresolved_publishes_every_kind_of_answer(lab):
    daemon, node = lab.daemon(2), lab.node(5)
    with probe(daemon, "library") as library:
        for request in (
            dict(to=node.ip),
            dict(to=node.ip, source="127.0.0.1"),
            dict(to=node.ip, hint=hint(pkey=0xFFFF, service_id=0x1234)),
            dict(to="node5"),
            dict(to="Node5", source="node2"),
            dict(to=node.gid, to_type=GID),
            dict(to=node.lid, to_type=LID),
        ):
            asked = library(call="path", flags=NO_TABLE, **request)
            assert path_of(asked).dlid == node.lid
            if request == dict(to="node5"):  # the table does not keep a chosen name
                assert asked["source"] == struct.pack("=I4x64s", NAME, b"node2").hex()
                asked["source"] = bytes(72).hex()
            wait_until(
                lambda: library(call="path", **request) == asked | {"from_table": 1},
                f"the table to give the daemon's answer to {request}",
            )


def test_one_handle_follows_the_table_through_restarts(lab):
    daemon, node = lab.daemon(2), lab.node(5)
    with probe(daemon, "library") as library:

        def hit():
            answer = library(call="path", to=node.ip)
            return answer["from_table"] and path_of(answer)

        for end in (daemon.stop, daemon.kill, daemon.stop):
            assert wait_until(hit, "an answer from the table") == lab.path(2, 5)
            end()
            wait_until(lambda: not hit(), "the table to lapse")
            daemon.restart()


def test_ibresolved_takes_a_batch_side_by_side(new_lab):
    """With every SA reply held back, several queries can be out only if several were asked."""
    lab = new_lab(4)
    daemon = lab.daemon(2)
    with probe(daemon, "library") as library:
        assert library(call="path", to=lab.node(1).ip)["error"] == 0
        lab.sa.reset_counts()
        with lab.sa.delay(0.3):
            assert library(call="batch", count=4, nodes=4)["error"] == 0
    assert lab.sa.most_outstanding(2) > 1


def test_a_queue_reports_a_cached_path_before_slow_ones_that_came_first(new_lab):
    lab = new_lab(4)
    daemon = lab.daemon(2)
    cached, *slow = (lab.node(number).ip for number in (1, 3, 4))
    assert resolve_in_epoll_loop(daemon, [cached])[0] == 0
    lab.sa.reset_counts()
    with lab.sa.delay(0.3):
        status, lines = resolve_in_epoll_loop(daemon, [*slow, cached])
    assert (status, len(lines)) == (0, 3)
    assert lines[0].startswith(f"{cached}: DLID")
    assert lab.sa.most_outstanding(2) > 1

    daemon.stop()
    assert resolve_in_epoll_loop(daemon, slow[:1]) == (1, [f"{slow[0]}: No daemon is listening"])
