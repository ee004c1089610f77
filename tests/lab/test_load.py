# SPDX-License-Identifier: MIT
"""Many clients, and bad ones. How fast is for the benchmark; here they must only be served."""

import contextlib
import ipaddress
import os
import re
import resource
import socket
from pathlib import Path

import pytest

from lab.rig import AcmStatus, wait_until
from lab.rig.acm import NODELAY, request
from lab.rig.cli import requests_waiting

NOBODY = 65534
PATIENT = {"server": {"timeout": "60s"}}


@pytest.fixture
def many():
    """Opens connections that end with the test."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with contextlib.ExitStack() as stack:

        def connect(daemon, count, **options):
            if hard < count + 4000:
                pytest.skip(f"the limit of {hard} open files is too low for {count} clients")
            return [stack.enter_context(daemon.connect(**options)) for _ in range(count)]

        yield connect


def is_served(client):
    try:
        return client.path("node5") is not None
    except ConnectionError:
        return False


def fill_socket(client, data):
    """Sends until the daemon stops reading. Returns how many bytes it took."""
    sent = 0
    with contextlib.suppress(BlockingIOError):
        while sent < 1 << 28:
            sent += client.socket.send(data[sent % len(data) :], socket.MSG_DONTWAIT)
    return sent


@pytest.mark.parametrize("tcp", [False, True], ids=["unix", "tcp"])
def test_ten_thousand_clients(lab, many, tcp):
    daemon = lab.daemon()
    idle = daemon.descriptors
    clients = many(daemon, 10_000, tcp=tcp)
    for client in clients:
        client.send(request("node5"))
    assert {client.receive().path for client in clients} == {lab.path(2, 5)}
    for client in clients:
        client.close()
    wait_until(lambda: daemon.descriptors < idle + 10, "its descriptors to be closed")


@pytest.mark.parametrize("tcp", [False, True], ids=["unix", "tcp"])
def test_1024_connect_at_once(lab, many, tcp):
    daemon = lab.daemon()
    with daemon.frozen():
        clients = many(daemon, 1024, tcp=tcp)
        for client in clients:
            client.send(request("node5"))
    assert {client.receive().path for client in clients} == {lab.path(2, 5)}


def test_a_client_that_stops_reading_holds_up_nobody_and_loses_nothing(lab):
    daemon = lab.daemon()
    deaf, other = daemon.connect(), daemon.connect()
    one = request("node5", "node2")
    expected = other.ask(one).raw

    sent = 0
    while more := fill_socket(deaf, (one * 1000)[sent % len(one) :] + one[: sent % len(one)]):
        sent += more
        assert other.ask(one).raw == expected
    assert sent < 16 << 20
    wait_until(lambda: daemon.is_asleep, "the daemon not to spin")
    assert {deaf.receive().raw for _ in range(sent // len(one))} == {expected}


def test_clients_that_leave_before_their_answer(lab):
    daemon = lab.daemon(config=PATIENT | {"sa": {"timeout": "30s", "bulk": False}})
    client = daemon.connect()
    with lab.opensm.frozen():
        for number in range(300):
            with daemon.connect() as hasty:
                hasty.send(b"".join(request(dlid=1000 + number * 10 + n) for n in range(10)))
        client.counters()
    assert client.path("node5") == lab.path(2, 5)
    assert lab.sa.path_queries(2) < 100


def test_a_flood_of_misses_does_not_starve_another_client(lab):
    daemon = lab.daemon(config=PATIENT | {"sa": {"bulk": False}})
    flooder, other = daemon.connect(), daemon.connect()
    with lab.sa.delay(0.05):
        fill_socket(flooder, b"".join(request(dlid=lid) for lid in range(100, 40_000)))
        wait_until(lambda: lab.sa.path_queries(2) > 4, "the flood to reach the SA")
        assert other.path("node5")
        assert lab.sa.path_queries(2) < 500


def test_greedy_clients_together_get_one_request_at_a_time_and_lose_none(lab, many):
    daemon = lab.daemon(config=PATIENT | {"sa": {"timeout": "60s", "retries": 20}})
    stock, greedy = daemon.connect(), many(daemon, 20)
    assert stock.path("node5")
    burst = b"".join(request(dgid=lab.node(6).gid, tid=tid) for tid in range(1000))

    with lab.opensm.frozen():
        for client in greedy:
            client.send(burst)
        wait_until(lambda: requests_waiting(daemon) >= 16_384, "the limit to be reached")
        assert stock.path("node5")
        assert requests_waiting(daemon) <= 16_384 + len(greedy)
    expected = lab.path(2, 6)
    for client in greedy:
        replies = [client.receive() for _ in range(1000)]
        assert {reply.tid: reply.path for reply in replies} == dict.fromkeys(range(1000), expected)


@pytest.mark.skipif(os.geteuid() != 0, reason="being two users needs root")
@pytest.mark.parametrize("tcp", [False, True], ids=["unix", "tcp"])
def test_past_the_limit_clients_are_turned_away_and_one_user_cannot_take_all(lab, many, tcp):
    daemon = lab.daemon(config={"server": {"max_clients": 40}})
    os.seteuid(NOBODY)
    try:
        greedy = many(daemon, 50, tcp=tcp)
    finally:
        os.seteuid(0)
    assert sum(map(is_served, greedy)) == 30
    assert sum(map(is_served, many(daemon, 20, tcp=tcp))) == 10
    assert daemon.log.count("turning a client away") == 30

    greedy[0].close()
    wait_until(lambda: is_served(daemon.connect()), "the place to be free again")


def test_out_of_descriptors_it_turns_clients_away_and_recovers(lab, many):
    daemon = lab.daemon()
    daemon.wait_for_multicast()
    early = daemon.connect()
    assert is_served(early)
    _, hard = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (daemon.descriptors + 5, hard))

    clients = many(daemon, 50)
    assert 0 < sum(map(is_served, clients)) < 10
    assert early.path("127.1.0.6") == lab.path(2, 6)
    wait_until(lambda: daemon.is_asleep, "the daemon not to spin")
    for client in clients:
        client.close()
    wait_until(lambda: is_served(daemon.connect()), "a new client to be served")


def test_the_log_is_rate_limited(lab):
    daemon = lab.daemon(config={"server": {"max_clients": 4}})
    kept = [daemon.connect() for _ in range(3)]
    assert all(map(is_served, kept))
    for _ in range(2000):
        with daemon.connect() as refused:
            assert not is_served(refused)
    assert 0 < daemon.log.count("turning a client away") < 2000
    assert "too many messages" in daemon.log


def test_the_daemons_threads_share_one_heap(lab, sanitized):
    """Each further heap would keep its free memory. glibc reserves 64 MiB of addresses for one."""
    daemon = lab.daemon()
    assert daemon.connect().path("node5")
    reserved = re.findall(r"(\w+)-(\w+) ---p", Path(f"/proc/{daemon.pid}/maps").read_text())
    assert sanitized or max(int(end, 16) - int(start, 16) for start, end in reserved) < 32 << 20


@pytest.mark.slow
def test_a_million_unknown_destinations_leave_memory_bounded(lab, sanitized):
    daemon = lab.daemon(config={"addresses": {"system_resolver": False}})
    flooder, other = daemon.connect(), daemon.connect()
    assert other.path("node5")
    first_ip = ipaddress.ip_address("127.16.0.0")
    templates = [
        lambda n: request(str(first_ip + n), flags=NODELAY),
        lambda n: request(f"nobody{n}", flags=NODELAY),
        lambda n: request(dgid=f"fe80::dead:{n >> 16:x}:{n & 0xFFFF:x}", flags=NODELAY),
        lambda n: request(dgid=f"fe80::beef:{n >> 16:x}:{n & 0xFFFF:x}"),
    ]
    for start in range(0, 1_000_000, 10_000):
        kinds = templates if start % 100_000 == 0 else templates[:3]
        batch = (kinds[n % len(kinds)](n) for n in range(start, start + 10_000))
        assert all(reply.status != AcmStatus.SUCCESS for reply in flooder.pipeline(batch, 400))
        assert other.path("node5", flags=NODELAY), "a real path was evicted"
    assert other.path("node6") == lab.path(2, 6)
    print(f"resident after the flood: {daemon.resident_mib:.1f} MiB")
    assert sanitized or daemon.resident_mib < 48
