# SPDX-License-Identifier: MIT
"""resolve-cli against a fake control server: replies of older and later daemons, and bad ones."""

import copy
import json
import socketserver
import tempfile
import threading
from pathlib import Path

import pytest

from lab.rig.cli import cli

# These are as release 0.1.0 sends them.
PATH = json.loads(
    """{"sgid": "fe80::1", "dgid": "fe80::9", "slid": 2, "dlid": 9, "pkey": "0xffff", "sl": 0,
    "mtu_bytes": 2048, "rate_gbps": 2.5, "packet_lifetime": 18, "service_id": "0x0000000000000000",
    "qos_class": 0, "traffic_class": 0, "flow_label": 0, "hop_limit": 0, "reversible": true}"""
)
STATUS = json.loads(
    """{"healthy": true, "problems": [], "version": "0.1.0", "pid": 77, "uptime_seconds": 3.0,
    "ports": [{"name": "ibsim0:1", "active": true, "gid": "fe80::1", "lid": 2, "lmc": 0,
        "sm_lid": 1, "rate_gbps": 40.0, "pkeys": ["0xffff"], "verbs": true,
        "multicast_groups": [], "paths": 1, "lookups": 0,
        "sa": {"state": "up", "latency_seconds": 0.002, "silent_seconds": null,
            "supports_qos": false, "notices": "off", "window": 4, "in_flight": 0, "queued": 0,
            "queries": 3, "timeouts": 0, "busy": 0}}],
    "cache": {"paths": 1, "paths_per_port_limit": 131072, "max_age_seconds": 300.0,
        "addresses": 0, "address_lookups": 0, "hosts": 0, "shared_table": 1},
    "clients": {"connected": 0, "refused": 0},
    "kernel": {"serving": false, "answered": 0, "refused": 0},
    "requests": {"total": 3, "cache_hits": 0, "stale_answers": 0, "malformed": 0, "waiting": 0,
        "prefetches": 0, "outcomes": {"success": 1, "no_path": 2}}}"""
)
LOOKUP = (
    json.loads(
        """{"destination": "node9", "port": "ibsim0:1", "outcome": "success", "cached": true,
    "stale": false, "age_seconds": 1.5, "elapsed_seconds": 0.0}"""
    )
    | {"path": PATH}
)
EXPLAINED = LOOKUP | {"steps": [], "diagnosis": None}
REQUEST = {"type": "request", "time": 1.5, "from": "client"} | LOOKUP
ENTRY = {"type": "path", "port": "ibsim0:1", "origin": "sa", "age_seconds": 1.5, "expired": False}
CACHED = ENTRY | {"query": {"dgid": "fe80::9"}, "path": PATH}
GONE = {"type": "gone", "port": "ibsim0:1", "fields": [], "cached": PATH, "sa": None}
VERIFIED = {"total": 1, "same": 0, "changed": 0, "gone": 1, "unchecked": 0, "unchecked_causes": {}}
EXPLAIN_FIELDS = set("version command destination source pkey service_id no_cache".split())

MISSING = object()


class Replier(socketserver.StreamRequestHandler):
    def handle(self):
        request = json.loads(self.rfile.readline())
        lines = self.server.lines
        if request["command"] == "explain" and (later := set(request) - EXPLAIN_FIELDS):
            message = f"'explain' has no field '{min(later)}'"
            lines = [{"error": {"code": "bad_request", "message": message}}]
        self.wfile.write("".join(json.dumps(line) + "\n" for line in lines).encode())


@pytest.fixture
def run(shared_lab):
    """Runs a command of resolve-cli whose request is answered with the given lines."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "ibresolved").mkdir()
        with socketserver.UnixStreamServer(f"{folder}/ibresolved/control", Replier) as server:
            threading.Thread(target=server.serve_forever, args=[0.01]).start()

            def run(words, *lines, status=0):
                server.lines = lines
                node = shared_lab.node(2)
                return cli(node, "--runtime-dir", folder, *words.split(), status=status)

            yield run
            server.shutdown()


def changed(original, keys, value):
    result = parent = copy.deepcopy(original)
    for key in keys[:-1]:
        parent = parent[key]
    if value is MISSING:
        del parent[keys[-1]]
    else:
        parent[keys[-1]] = value
    return result


def fields(value, keys=(), name=""):
    """The keys that lead to each field, and its name in a message."""
    if isinstance(value, dict) and not name.endswith(("outcomes", "query")):
        for key, inner in value.items():
            inner_name = f"{name}.{key}".lstrip(".")
            yield (*keys, key), inner_name
            yield from fields(inner, (*keys, key), inner_name)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from fields(inner, (*keys, index), f"{name}[{index}]")


@pytest.mark.parametrize(
    "words, line",
    [
        ("status", {"result": STATUS}),
        ("explain node9", {"result": EXPLAINED}),
        ("cache", {"item": CACHED}),
        ("monitor", {"item": REQUEST}),
        ("metrics", {"result": {"text": ""}}),
        ("flush", {"result": {"paths": 1, "addresses": 0}}),
        ("verify", {"item": GONE}),
        ("verify", {"result": VERIFIED}),
        ("reload", {"result": {"reloaded": True, "problem": None, "warnings": []}}),
        ("log-level", {"result": {"level": "info"}}),
        ("flush", {"error": {"code": "not_permitted", "message": "no"}}),
    ],
)
def test_each_missing_or_mistyped_field_is_named(run, words, line):
    _, *inner = fields(line)
    assert inner
    for keys, name in inner:
        missing = run(words, changed(line, keys, MISSING), status=3)
        assert missing.stderr == f"resolve-cli: the daemon's reply lacks '{name}'\n"
        wrong = "1" if name.endswith(("_seconds", "rate_gbps", ".time")) else -1
        mistyped = run(words, changed(line, keys, wrong), status=3)
        assert mistyped.stderr.startswith(f"resolve-cli: in the daemon's reply, '{name}' must be")


@pytest.mark.parametrize("words", ["status", "doctor"])
def test_a_number_out_of_range_is_an_error_in_json_too(run, words):
    bad = changed(STATUS, ("ports", 0, "lid"), 65536)
    assert json.loads(run(f"--json {words}", {"result": bad}, status=3).stdout)["error"] == {
        "code": "bad_reply",
        "message": "in the daemon's reply, 'result.ports[0].lid' must be a whole number from 0 "
        "to 65535",
    }


def test_a_reply_that_makes_no_sense_is_refused(run):
    assert "is not JSON" in run("status", "healthy", status=3).stderr
    deep = json.loads("[" * 100 + "]" * 100)
    assert "nested too deeply" in run("status", {"result": deep}, status=3).stderr
    no_path = {"result": EXPLAINED | {"path": None}}
    assert "'result.path'" in run("explain node9", no_path, status=3).stderr


def test_the_replies_of_release_0_1_0_are_understood(run):
    text = run("status", {"result": STATUS}).stdout
    assert "2 no_path" in text and "answers in 2.0 ms" in text and "librdmacm" not in text
    assert run("explain node9", {"result": EXPLAINED}).stdout == (
        "node9: LID 2 -> 9, P_Key 0xffff, SL 0, MTU 2048, 2.5 Gb/s\n"
        "This path was not checked with the SA, because the running daemon is too old. "
        "--no-cache asks the SA.\n"
    )
    assert "too old for --from" in run("explain --from node5 node9", status=3).stderr
    assert "client node9: LID 2 -> 9" in run("monitor", {"item": REQUEST}, status=3).stdout
    report = json.loads(run("--json doctor", {"result": STATUS}, status=(0, 1)).stdout)
    assert report["daemon"] == STATUS
    assert "map" not in {finding["check"] for finding in report["findings"]}


def test_a_state_of_the_map_that_only_a_later_daemon_has_is_a_warning(run):
    counters = dict.fromkeys(["hits", "comparisons", "mismatches"], 0)
    later = {"state": "later", "reason": "\x1b[2J", "lease": None} | counters
    line = {"result": changed(STATUS, ("ports", 0, "map"), later)}
    assert r"not in use (later): \x1b[2J" in run("status", line).stdout
    report = json.loads(run("--json doctor", line, status=(0, 1)).stdout)
    (finding,) = (finding for finding in report["findings"] if finding["check"] == "map")
    assert (finding["level"], finding["code"]) == ("warning", "later") and finding["advice"]


def test_what_a_later_daemon_adds_is_passed_over_and_kept_in_json(run):
    unknown = {"type": "later", "depth": 3}
    status = changed(STATUS, ("ports", 0, "sa", "later"), [1, {"a": None}])
    lines = {"later": 1}, {"item": unknown}, {"result": status}
    assert run("status", *lines).stdout == run("status", {"result": STATUS}).stdout
    assert run("--json status", *lines).stdout == json.dumps(status, indent=2) + "\n"

    entry = CACHED | {"later": 1}
    lines = {"item": unknown}, {"item": entry}, {"result": {}}
    assert "1 path and 0 addresses." in run("cache", *lines).stdout
    assert json.loads(run("--json cache", *lines).stdout) == {"paths": [entry], "addresses": []}

    assert run("monitor", {"item": unknown}, status=3).stdout == ""
    first, _ = run("--json monitor", {"item": unknown}, status=3).stdout.splitlines()
    assert json.loads(first) == unknown

    moved = GONE | {"type": "changed", "fields": ["dlid", "later"], "sa": PATH | {"dlid": 10}}
    differences = [moved, GONE | {"type": "later"}]
    result = VERIFIED | {"later": 1}
    lines = *({"item": item} for item in [unknown, *differences]), {"result": result}
    assert "dlid 9 -> 10, later\n" in run("verify", *lines, status=1).stdout
    report = json.loads(run("--json verify", *lines, status=1).stdout)
    assert report == result | {"differences": differences}
