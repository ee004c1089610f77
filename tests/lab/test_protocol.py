# SPDX-License-Identifier: MIT
"""ACM v1 on the wire, with Debian's ibacm as the reference for every byte."""

import socket

import pytest

from lab.rig import AcmStatus, acm, wait_until
from lab.rig.acm import (
    ACK,
    COUNTERS,
    DESTINATION,
    ENDPOINT,
    NODELAY,
    QUERY_SA,
    SOURCE,
    address,
    message,
    path,
    record,
    request,
)

OWN, PEER, ABSENT = "fe80::10:3", "fe80::10:11", "fe80::10:4e1d"
FROM, TO = address(SOURCE, "127.0.0.1"), address(DESTINATION, "127.1.0.9")

# Each gets the same reply from both daemons.
SAME = {
    "by IP": message(FROM, TO),
    "by IP without a source": message(TO),
    "destination first": message(TO, FROM),
    "own address": request("127.0.0.1", "127.0.0.1"),
    "by name": request("node3", "node2"),
    "source in capitals": request("node3", "NODE2"),
    "by GID": request(dgid=PEER, sgid=OWN),
    "by GID without SGID": request(dgid="fe80::10:15"),
    "unknown GID": request(dgid=ABSENT, sgid=OWN),
    "other subnet": request(dgid="fec0::10:11", sgid=OWN),
    "by LID": request(dlid=15),
    "unknown LID": request(dlid=9999),
    "empty path": message(path()),
    "foreign SGID": request(dgid=PEER, sgid="fe80::10:f"),
    "unknown P_Key": request(dgid=PEER, sgid=OWN, pkey=0x8055),
    "QUERY_SA": request(dgid="fe80::10:19", sgid=OWN, flags=QUERY_SA),
    "QUERY_SA, unknown GID": request(dgid=ABSENT, sgid=OWN, flags=QUERY_SA),
    "QUERY_SA, foreign SGID": request(dgid=PEER, sgid="fe80::10:f", flags=QUERY_SA),
    "QUERY_SA, two records": message(path(QUERY_SA, dgid=PEER), FROM),
    "QUERY_SA on an address": request("127.1.0.9", "127.0.0.1", flags=QUERY_SA),
    "NODELAY miss": request("127.1.0.14", "127.0.0.1", flags=NODELAY),
    "NODELAY miss by GID": request(dgid="fe80::10:1d", sgid=OWN, flags=NODELAY),
    "foreign source": request("127.1.0.9", "127.2.0.2"),
    "IPv6 with no source": request("::1"),
    "unknown IP": request("127.2.0.1", "127.0.0.1"),
    "header only": message(),
    "half a record": message(TO[:40]),
    "trailing bytes": message(TO, bytes(5)),
    "two destinations": message(FROM, TO, TO),
    "two sources": message(FROM, FROM, TO),
    "no destination": message(FROM),
    "unknown destination type": message(FROM, record(DESTINATION, 0x77)),
    "unknown source type": message(record(SOURCE, 0x77), TO),
    "counters past the end": message(opcode=COUNTERS, data=b"\0\2"),
    "counters of a foreign address": message(address(SOURCE, "127.2.0.2"), opcode=COUNTERS),
    "endpoint 0": message(opcode=ENDPOINT),
    "endpoint past the end": message(opcode=ENDPOINT, data=b"\2"),
    "endpoint of another port": message(opcode=ENDPOINT, data=b"\1\2"),
}

UNFRAMED = {
    "wrong version": b"\2" + message(FROM, TO)[1:],
    "unknown opcode": message(opcode=15),
    "length 0": message()[:6] + bytes(10),
    "nine records": message(FROM, TO, *[record(0, 0)] * 7),
}


@pytest.fixture(scope="module")
def daemon(shared_lab):
    with shared_lab.daemon(config={"server": {"timeout": "2s"}}) as daemon:
        yield daemon


@pytest.fixture(params=["unix", "tcp"])
def client(daemon, request):
    with daemon.connect(tcp=request.param == "tcp") as client:
        yield client


def test_replies_are_ibacms(new_lab):
    lab = new_lab(64)

    def replies(server):
        with server, server.connect() as client:
            answers = {name: client.ask(data).raw.hex() for name, data in SAME.items()}
            endpoint = client.ask(message(opcode=ENDPOINT, data=b"\1\1")).raw
        # ibacm leaves what it last held in the two reserved bytes.
        return answers | {"endpoint": (endpoint[:26] + endpoint[28:]).hex()}

    stock = replies(lab.ibacm(2, {"timeout": 100, "retries": 0}))
    assert replies(lab.daemon(2, {"server": {"timeout": "2s"}})) == stock


def test_every_path_is_the_sas(shared_lab, client):
    expected = {p.dgid: p for p in shared_lab.paths(2)}
    for node in shared_lab.nodes[2:]:
        sas = expected[node.gid]
        assert client.path(node.ip) == sas
        assert client.path(node.name) == sas
        assert client.path(dgid=node.gid) == sas
        assert client.path(dlid=node.lid) == sas


def test_a_chosen_source_follows_the_path(client):
    assert client.resolve("127.1.0.9").raw[88:] == FROM
    assert client.resolve("node9").raw[88:] == address(SOURCE, "node2")
    assert len(client.resolve("127.1.0.9", "127.0.0.1").raw) == 88


def test_ipv6(lab):
    hosts = lab.folder / "hosts6"
    hosts.write_text(f"2001:db8::5 {lab.node(5).gid}\n")
    endpoints = [{"device": "IBSIM0", "addresses": ["2001:db8::2"]}]
    daemon = lab.daemon(config={"endpoints": endpoints, "addresses": {"hosts_file": str(hosts)}})
    assert daemon.connect().path("2001:db8::5", "2001:db8::2") == lab.path(2, 5)


def test_ibacms_accidents_are_not_repeated(client):
    assert client.resolve("127.255.255.255").status == AcmStatus.ESRCADDR
    assert len(client.ask(message(path(dgid=PEER), data=b"\1")).raw) == 88


def test_nodelay_starts_the_lookup(shared_lab, client):
    hint = {"flags": NODELAY, "sl": 1 if client.socket.family == socket.AF_UNIX else 2}
    assert client.resolve("127.1.0.20", **hint).status == AcmStatus.ENODATA
    found = wait_until(lambda: client.path("127.1.0.20", **hint), "the prefetch")
    assert found == shared_lab.path(2, 20, sl=hint["sl"])


def test_a_hint_that_contradicts_the_address_gets_no_path(shared_lab, client):
    assert client.resolve("127.1.0.9", dgid="fe80::10:13").status == AcmStatus.ENODATA
    assert client.resolve("127.1.0.9", dlid=shared_lab.node(10).lid).status == AcmStatus.ENODATA


def test_requests_may_be_split_anywhere(shared_lab, daemon, client):
    data, expected = message(FROM, TO), shared_lab.path(2, 9)
    with daemon.connect() as other:
        for cut in range(1, len(data)):
            client.send(data[:cut])
            other.counters()  # by its reply, the daemon has had a turn to read the first part
            assert client.ask(data[cut:]).path == expected


def test_requests_may_be_pipelined(shared_lab, client):
    nodes = shared_lab.nodes[2:] * 8
    replies = client.pipeline(request(node.ip) for node in nodes)
    assert [reply.path.dgid for reply in replies] == [node.gid for node in nodes]


def test_a_half_closed_connection_gets_its_answers(client):
    client.send(request(dgid=PEER, flags=QUERY_SA))
    client.socket.shutdown(socket.SHUT_WR)
    assert client.receive().path.dgid == PEER
    with pytest.raises(ConnectionError):
        client.receive()


@pytest.mark.parametrize(
    "data, status",
    [
        (message(FROM, record(DESTINATION, acm.NAME, b"n" * 64)), AcmStatus.EDESTADDR),
        (message(FROM, record(DESTINATION, acm.NAME, b"a\nb")), AcmStatus.EDESTADDR),
        (message(record(SOURCE, acm.NAME), TO), AcmStatus.ESRCADDR),
        (message(TO, path(), path()), AcmStatus.EINVAL),
    ],
    ids=["endless name", "control character", "empty source", "two hints"],
)
def test_a_malformed_request_costs_only_itself(client, data, status):
    assert client.ask(data).raw == message(opcode=1 | ACK, status=status)
    assert client.path("127.1.0.9").dgid == PEER


@pytest.mark.parametrize("data", UNFRAMED.values(), ids=UNFRAMED)
def test_lost_framing_closes_the_connection(client, data):
    client.send(message(TO) + data)
    assert client.receive().path.dgid == PEER
    with pytest.raises(ConnectionError):
        client.receive()


def test_counters(lab):
    client = lab.daemon().connect()
    for destination in ("127.1.0.5", "127.1.0.5", "node5"):
        client.resolve(destination)
    client.resolve(dgid=ABSENT)
    client.resolve("127.1.0.5", "127.9.9.9")
    totals = client.counters()
    assert totals == dict(zip(acm.COUNTER_NAMES, [1, 5, 1, 0, 1, 2, 2]))

    by_index = client.ask(message(opcode=COUNTERS, data=b"\0\1")).raw
    by_address = client.ask(message(FROM, opcode=COUNTERS)).raw
    values = b"".join(value.to_bytes(8, "big") for value in [0, 4, 1, 0, 1, 2, 2])
    assert by_index == message(values, opcode=COUNTERS | ACK, data=b"\7\1")
    assert by_address[16:] == values
