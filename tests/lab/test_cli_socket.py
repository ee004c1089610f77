# SPDX-License-Identifier: MIT
"""The control socket itself: its protocol, its limits, and who may do what."""

import contextlib
import json
import os
import shutil
import socket

import pytest

from lab.rig import BUILD, wait_until
from lab.rig.cli import ask, cli, query, requests_waiting
from lab.rig.waiting import PATIENCE

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


def connect(daemon, user=None):
    client = socket.socket(socket.AF_UNIX)
    own = os.geteuid()
    os.seteuid(user or own)
    try:
        client.connect(str(daemon.runtime_dir / "ibresolved/control"))
    finally:
        os.seteuid(own)
    client.settimeout(PATIENCE)
    return client


def lines(client):
    with client, client.makefile() as stream, contextlib.suppress(ConnectionResetError):
        yield from map(json.loads, stream)


def start(daemon, command, user=None, **fields):
    client = connect(daemon, user)
    with contextlib.suppress(BrokenPipeError):
        client.sendall(json.dumps({"version": 1, "command": command, **fields}).encode() + b"\n")
    return lines(client)


@pytest.fixture
def daemon(shared_lab):
    with shared_lab.daemon(2, {"paths": {"service_id": "always"}}) as daemon:
        yield daemon


def test_a_request_may_come_in_pieces_and_end_without_a_newline(daemon):
    client = connect(daemon)
    client.sendall(b'{"version": 1, "comm')
    cli(daemon, "status")
    client.sendall(b'and": "explain", "destination": "node9"}')
    client.shutdown(socket.SHUT_WR)
    (reply,) = lines(client)
    assert reply["result"]["outcome"] == "success"


def test_bad_requests_get_a_reason_and_change_nothing(daemon):
    query(daemon, "node9")
    for request, code in [
        (b"flush\n", "bad_request"),
        (b"[" * 4000 + b"\n", "bad_request"),
        (b" " * 5000, "bad_request"),
        (b'{"version": 2, "command": "flush"}\n', "bad_version"),
        (b'{"version": 1, "command": "\\u001b[2J"}\n', "unknown_command"),
        (b'{"version": 1, "command": "flush", "destnation": "node1"}\n', "bad_request"),
    ]:
        client = connect(daemon)
        client.sendall(request)
        (reply,) = lines(client)
        assert reply["error"]["code"] == code and reply["error"]["message"].isprintable()
    assert ask(daemon, "status")["cache"]["paths"] == 1


@needs_root
def test_other_users_may_look_but_not_change(shared_lab, daemon):
    folder = shared_lab.folder / "for-nobody"  # the build may be in a private home
    folder.mkdir(exist_ok=True)
    shutil.copy(BUILD / "client/cli/resolve-cli", folder)
    shutil.copy(BUILD / "client/libibresolve.so.1", folder)
    env = {"PATH": str(folder), "LD_LIBRARY_PATH": str(folder), "LD_PRELOAD": ""}
    for words in ("query node9", "status", "cache", "explain node9", "metrics", "log-level"):
        cli(daemon, *words.split(), user=NOBODY, env=env)
    changes = ("flush", "flush node9", "verify", "reload", "log-level debug")
    for words in (*changes, "explain --from node5 node9"):
        refusal = ask(daemon, *words.split(), user=NOBODY, env=env, status=4)
        assert refusal["error"]["code"] == "not_permitted"
    assert ask(daemon, "status")["cache"]["paths"] == 1
    assert ask(daemon, "log-level")["level"] == "info"


@needs_root
def test_other_users_may_read_the_shared_table_but_not_change_it(daemon):
    table = daemon.runtime_dir / "ibresolved/table"
    daemon.run(["head", "-c8", table], user=NOBODY, env={"LD_PRELOAD": ""})
    for attempt in ["truncate", "-s0", table], ["rm", "-f", table], ["touch", f"{table}2"]:
        refused = daemon.run(attempt, user=NOBODY, env={"LD_PRELOAD": ""}, check=False)
        assert "Permission denied" in refused.stderr


@needs_root
def test_connections_are_kept_for_other_users_and_for_root(daemon):
    held = []

    def fill(user):
        for count in range(100):
            held.append(start(daemon, "monitor", user))
            if "error" in (first := next(held[-1])):
                assert first["error"]["code"] == "busy"
                return count

    assert [fill(NOBODY - n) for n in range(4)] == [16, 16, 16, 0]
    assert fill(None) == 16
    assert ask(daemon, "status", status=3)["error"]["code"] == "busy"
    query(daemon, "node9")
    for stream in held:
        stream.close()
    cli(daemon, "status", "--wait")


def test_a_silent_client_is_dropped_but_a_quiet_monitor_is_not(daemon):
    monitor = start(daemon, "monitor")
    assert list(lines(connect(daemon))) == []
    query(daemon, "node9")
    assert any(line["item"].get("destination") == "node9" for line in monitor)


def test_a_slow_monitor_is_told_what_it_lost(daemon):
    daemon.wait_for_multicast()
    monitor = start(daemon, "monitor")
    next(monitor)
    sent = 6000
    cli(daemon, "query", "--no-table", *["node9"] * sent)
    seen = lost = 0
    while seen + lost < sent:
        item = next(monitor)["item"]
        seen += item["type"] == "request"
        lost += item.get("count", 0)
    assert seen + lost == sent and seen > 0 and lost > 0


def test_a_listing_waits_for_its_reader_and_holds_nobody_up(daemon):
    for service_id in range(1, 41):
        cli(daemon, "warm", "--service-id", str(service_id), "node[3-64]")
    total = ask(daemon, "status")["cache"]["paths"]
    keys = {json.dumps(entry["query"]) for entry in ask(daemon, "cache")["paths"]}
    assert len(keys) == total >= 40 * 62

    listing = start(daemon, "cache")
    next(listing)
    assert ask(daemon, "flush")["paths"] == total
    *items, end = listing
    assert end == {"result": {}} and len(items) < total - 1


def test_leaving_cancels_a_verify_and_only_one_runs(lab):
    daemon = lab.daemon(2, {"server": {"timeout": "30s"}, "sa": {"timeout": "20s"}})
    cli(daemon, "warm", "node[3-8]")
    with lab.sa.drop(to=[3, 4, 5, 6, 7, 8]):
        first = start(daemon, "verify")
        assert next(first)["item"]["type"] == "progress"
        assert ask(daemon, "verify", status=3)["error"]["code"] == "busy"
        assert requests_waiting(daemon) == 6
        first.close()
        wait_until(
            lambda: requests_waiting(daemon) == 0, "its requests to be cancelled", timeout=15
        )
