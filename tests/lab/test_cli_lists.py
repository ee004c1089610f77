# SPDX-License-Identifier: MIT
"""Host lists as the destinations of `cache`, `flush` and `doctor`, and what matches nothing."""

import json
import socketserver
import tempfile
import threading
from pathlib import Path

import pytest

from lab.rig.cli import ask, cli, status_now
from lab.rig.map_site import MapSite

NO_RESOLVER = {"addresses": {"system_resolver": False}}


@pytest.fixture(scope="module")
def running(shared_lab):
    with shared_lab.daemon(2, NO_RESOLVER) as daemon:
        yield daemon


@pytest.fixture
def daemon(running):
    """It has paths to node[9-12], and to no other."""
    cli(running, "flush")
    for number in range(9, 13):
        cli(running, "query", f"node{number}")
    return running


def test_a_list_selects_its_hosts_and_no_others(shared_lab, daemon):
    def cached(*words):
        return sorted(entry["path"]["dgid"] for entry in ask(daemon, "cache", *words)["paths"])

    def gids(*numbers):
        return sorted(shared_lab.node(number).gid for number in numbers)

    assert cached("node[9-10]", f"lid:{shared_lab.node(12).lid}") == gids(9, 10, 12)
    assert ask(daemon, "flush", "node[9-10]", "NODE9") == {"paths": 2, "addresses": 0}
    assert cached() == gids(11, 12)


@pytest.mark.parametrize("command", ["cache", "flush"])
def test_what_matches_nothing_is_named(daemon, command):
    done = cli(daemon, command, "node[12-15],Typo[1-2]", "lid:999")
    assert "1 path and 0 addresses." in done.stdout
    assert done.stderr == (
        "resolve-cli: nothing that is cached matches node[13-15],lid:999\n"
        "resolve-cli: nothing matches Typo[1-2]: the daemon knows no GID for them\n"
    )
    report = ask(daemon, command, "node9,node13,typo")
    assert (report["unmatched"], report["unknown"]) == (["node13", "typo"], ["typo"])
    assert ask(daemon, command, "node13")["unmatched"] == ["node13"]
    assert cli(daemon, command, "node10").stderr == ""


def test_ten_thousand_hosts_take_few_requests(shared_lab, daemon):
    # The GID comes in another request than its name, and its path is still listed once.
    hosts = "node[1-10000]", f"gid:{shared_lab.node(9).gid}"
    assert len(ask(daemon, "cache", *hosts)["paths"]) == 4
    before = daemon.log.count("flushed")
    done = cli(daemon, "flush", hosts[0])
    assert done.stdout == "Flushed 4 paths and 0 addresses.\n"
    assert "node[1-8,13-64]\n" in done.stderr and "node[65-10000]:" in done.stderr
    assert daemon.log.count("flushed") - before < 50


def test_an_empty_or_bad_list_flushes_nothing(daemon):
    for hosts in ("", " ", ",", "[]", "[,]", "node9,^node9", " # node9", "node9,node[2-1]"):
        cli(daemon, "flush", hosts, status=2)
    assert len(ask(daemon, "cache")["paths"]) == 4


def test_a_guid_is_not_taken_for_a_gid(daemon):
    guid = "gid:00:02:c9:03:00:01:23:45"
    for words in (["flush", guid], ["warm", guid], ["query", "--source", guid, "node9"]):
        assert "gives fe80::2:c903:1:2345" in cli(daemon, *words, status=2).stderr


def test_doctor_takes_a_list(daemon):
    findings = ask(daemon, "doctor", "node[9-10]", status=(0, 1))["findings"]
    peers = [(item["subject"], item["code"]) for item in findings if item["check"] == "peer"]
    assert peers == [("node9", "same"), ("node10", "same")]
    assert "16 peers at most" in cli(daemon, "doctor", "node[1-17]", status=2).stderr
    assert "is not a name" in cli(daemon, "doctor", "lid:0", status=2).stderr


def test_a_name_finds_a_path_that_was_asked_for_by_address(shared_lab, tmp_path):
    sandbox = shared_lab.sandbox(shared_lab.node(3), network=True)
    nine, ten = shared_lab.node(9), shared_lab.node(10)
    (tmp_path / "hosts").write_text(f"{nine.ip} storage\n{ten.ip} idle\n")
    sandbox.run(["mount", "--bind", tmp_path / "hosts", "/etc/hosts"])
    with shared_lab.daemon(3, sandbox=sandbox) as daemon:
        cli(daemon, "query", nine.ip)
        assert len(ask(daemon, "cache", "storage")["paths"]) == 1
        assert ask(daemon, "flush", "storage,idle") == {
            "paths": 1,
            "addresses": 0,
            "unmatched": ["idle"],
        }


def test_a_flush_that_only_sets_the_map_aside_has_matched(lab):
    site = MapSite(lab)
    daemon = site.daemon(2, NO_RESOLVER, fetch=False)
    daemon.wait_until(lambda: status_now(daemon)["ports"][0]["map"]["state"] == "in_use", "a map")
    report = ask(daemon, "flush", "node[5-6],typo")
    assert (report["paths"], report["set_aside"], report["unmatched"]) == (0, 2, ["typo"])


class ReleasedDaemon(socketserver.StreamRequestHandler):
    """Answers `flush` as release 0.1.0 does with an empty cache."""

    def handle(self):
        reply = {"result": {"paths": 0, "addresses": 0}}
        for field in json.loads(self.rfile.readline()).keys() - {"version", "command"}:
            if field != "destination":
                message = f"'flush' has no field '{field}'"
                reply = {"error": {"code": "bad_request", "message": message}}
        self.wfile.write(json.dumps(reply).encode() + b"\n")


def test_a_released_daemon_takes_one_destination(shared_lab):
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "ibresolved").mkdir()
        with socketserver.UnixStreamServer(
            f"{folder}/ibresolved/control", ReleasedDaemon
        ) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            flush = shared_lab.node(2), "--runtime-dir", folder, "flush"
            assert ask(*flush, "node9")["unmatched"] == ["node9"]
            assert "too old for a list" in cli(*flush, "node[9-10]", status=3).stderr
            server.shutdown()
