# SPDX-License-Identifier: MIT
"""The commands of resolve-cli that go through the client library, and those that need no daemon."""

import contextlib
import json
import os
import pty
import re
import subprocess

import pytest
import yaml

from lab.rig import Method, PathRecord
from lab.rig.cli import ask, cli, query, status_now

QOS = "qos-ulps\ndefault : 0\nany, service-id 0x1234 : 3\nend-qos-ulps"
TWO_PARTITIONS = "Default=0x7fff : ALL=full ;\nStorage=0x1 : ALL=full ;"


def on_terminal(place, *words, **env):
    ours, theirs = pty.openpty()
    child = place.popen(["resolve-cli", *words], stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    screen = b""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while piece := terminal.read(4096):
            screen += piece
    assert child.wait() == 0
    return screen.decode()


@pytest.fixture
def daemon(shared_lab):
    with shared_lab.daemon(2) as daemon:
        yield daemon


@pytest.fixture
def node(shared_lab):
    return shared_lab.node(2)


def test_every_kind_of_destination_gives_the_sas_record(shared_lab, daemon):
    peer = shared_lab.node(9)
    names = [peer.name, peer.ip, f"gid:{peer.gid}", f"lid:{peer.lid}", f"LID:{peer.lid:#x}"]
    results = ask(daemon, "query", "--verify", *names)["results"]
    expected = shared_lab.path(2, 9)
    assert [result["destination"] for result in results] == names
    for result in results:
        assert PathRecord.from_bytes(bytes.fromhex(result["record"])) == expected
        assert result["verify"]["matches"]
    assert results[0]["path"] == {
        "sgid": expected.sgid,
        "dgid": expected.dgid,
        "slid": expected.slid,
        "dlid": expected.dlid,
        "pkey": "0xffff",
        "sl": 0,
        "mtu_bytes": 128 << (expected.mtu & 0x3F),
        "rate_gbps": {3: 10, 7: 40}[expected.rate & 0x3F],
        "packet_lifetime": expected.packet_life & 0x3F,
        "service_id": "0x0000000000000000",
        "qos_class": 0,
        "traffic_class": 0,
        "flow_label": 0,
        "hop_limit": 0,
        "reversible": True,
    }
    assert f"GID {peer.gid}, LID {peer.lid}\n" in cli(daemon, "query", peer.name).stdout


def test_sources_and_our_own_address_verify(daemon, node):
    for source in (node.name, node.ip, f"gid:{node.gid}", f"lid:{node.lid}"):
        assert query(daemon, "-s", source, "--verify", "node9")["verify"]["matches"]
    assert query(daemon, "--verify", node.ip)["verify"]["matches"]
    assert query(daemon, "-s", "127.9.9.9", "node9", status=1)["error"]["code"] == "bad_source"


def test_constraints_reach_the_sa_and_verify_sees_a_silent_change(new_lab):
    lab = new_lab(qos=QOS, partitions=TWO_PARTITIONS)
    daemon = lab.daemon(2)
    result = query(daemon, "--verify", "--service-id", "0x1234", "node5")
    assert result["path"]["sl"] == 3 and result["verify"]["matches"]
    assert query(daemon, "--verify", "--pkey", "0x8001", "node5")["path"]["pkey"] == "0x8001"

    old = query(daemon, "node6")["path"]["dlid"]
    lab.change_lid(6, 1000)
    assert f"dlid {old} -> 1000" in cli(daemon, "query", "--verify", "node6", status=1).stdout
    assert query(daemon, "--verify", "node6")["path"]["dlid"] == 1000


def test_one_failure_fails_the_command_and_a_bare_gid_gets_a_hint(shared_lab, daemon):
    gid = shared_lab.node(9).gid
    done = cli(daemon, "query", gid, "node9", status=1)
    assert f"write gid:{gid}" in done.stderr
    assert done.stdout.startswith("node9\n")
    assert query(daemon, "gid:fe80::dead", status=1)["error"]["code"] == "no_data"


def test_timing_tells_cold_from_cached(daemon):
    assert query(daemon, "--nodelay", "node8", status=1)["error"]["code"] == "no_data"
    assert query(daemon, "--timing", "node9")["timing"]["cached"] is False
    timing = query(daemon, "--timing", "node9")["timing"]
    assert timing["cached"] and timing["socket_seconds"] > 0 and timing["table_seconds"] > 0
    assert query(daemon, "node9")["from_table"]
    assert not query(daemon, "--no-table", "node9")["from_table"]


def test_addrinfo_is_decoded(shared_lab, daemon, node):
    peer = shared_lab.node(9)
    result = query(daemon, "--addrinfo", "--service", "7471", "-s", node.ip, peer.ip)
    ib, ip = result["addrinfo"]["entries"]
    assert (ib["family"], ip["family"]) == ("AF_IB", "AF_INET")
    assert ib["route"] == ip["route"] == result["path"]
    assert ib["destination"]["address"] == peer.gid
    assert int(ib["destination"]["service_id"], 16) == 0x0106 << 16 | 7471
    assert (ib["connect"]["source"], ib["connect"]["destination"]) == (node.ip, peer.ip)
    assert ip["destination"] == {"address": peer.ip, "port": 7471}
    assert "36 bytes: version 0, IPv4" in cli(daemon, "query", "--addrinfo", peer.ip).stdout


def test_endpoints_and_stats_over_both_sockets(daemon, node):
    cli(daemon, "query", "--no-table", "node9", "node9")
    for where in ([], ["-S", f"127.0.0.1:{daemon.port}"], ["-S", daemon.socket_path]):
        (endpoint,) = ask(daemon, "endpoints", *where)["endpoints"]
        assert endpoint["pkey"] == "0xffff"
        assert {node.name, node.ip} <= set(endpoint["addresses"])
        stats = ask(daemon, "stats", *where)
        for counters in (stats["counters"], stats["endpoints"][0]["counters"]):
            assert (counters["resolve"], counters["route_query"]) == (2, 1)
    assert re.search(r"^route_cache +1 +1$", cli(daemon, "stats").stdout, re.MULTILINE)
    assert node.ip in cli(daemon, "endpoints").stdout


def test_library_commands_work_with_ibacm(lab):
    ibacm = lab.ibacm(3)
    peer = lab.node(5)
    result = query(ibacm, "--verify", peer.ip)
    assert result["path"]["dlid"] == peer.lid and result["verify"]["matches"]
    assert ask(ibacm, "warm", "127.1.0.[4-8]")["resolved"] == 5
    assert "node3" in ask(ibacm, "endpoints")["endpoints"][0]["addresses"]
    assert ask(ibacm, "stats")["counters"]["resolve"] >= 7
    assert "not running" in cli(ibacm, "status", status=3).stderr


def test_warm_sends_one_bulk_query_and_fills_the_cache(shared_lab, daemon):
    shared_lab.sa.reset_counts()
    assert ask(daemon, "warm", "node[1-32]", "node[30-64]")["resolved"] == 64
    assert shared_lab.sa.count(2, Method.GET_TABLE) == 1
    asked = shared_lab.sa.path_queries(2)
    assert asked < 32
    cli(daemon, "query", "--nodelay", *[node.ip for node in shared_lab.nodes])
    assert shared_lab.sa.path_queries(2) == asked
    assert cli(daemon, "warm", "-q", "node[1-64]").stdout == ""


def test_warm_outlasts_an_sa_that_answers_few_hosts_by_their_deadline(shared_lab):
    config = {"server": {"timeout": "1s"}, "sa": {"bulk": False, "max_window": 2}}
    with shared_lab.daemon(3, config) as daemon, shared_lab.sa.delay(0.05):
        assert ask(daemon, "warm", "node[1-64]")["resolved"] == 64
        assert status_now(daemon)["requests"]["outcomes"]["deadline"] > 0


def test_warm_names_the_failures(daemon):
    hosts = ["node[1-3]", "lid:[900-903,950]"]
    text = cli(daemon, "warm", *hosts, status=1).stdout
    assert "Resolved 3 of 8 hosts" in text and "5 failed: lid:[900-903,950]" in text
    (failure,) = ask(daemon, "warm", *hosts, status=1)["failures"]
    assert failure["code"] == "no_data" and len(failure["hosts"]) == 5


def test_warm_reads_files_and_standard_input(node, tmp_path):
    file = tmp_path / "hosts"
    file.write_bytes("# job 7\r\nN[1-2] slots=4\r\n".encode("utf-16"))
    hosts = ask(node, "warm", "-n", "-f", file, "x", "-", input="y\n")["hosts"]
    assert hosts == ["x", "y", "n1", "n2"]
    assert cli(node, "warm", "-n", input="a,b").stdout == "a\nb\n"
    file.write_text("a\nb[2-1]\n")
    assert f"{file}:2: " in cli(node, "warm", "-f", file, status=2).stderr
    for unreadable in (tmp_path, tmp_path / "absent", "/dev/zero"):
        assert str(unreadable) in cli(node, "warm", "-f", unreadable, status=2).stderr
    assert "no hosts" in cli(node, "warm", input="# none\n", status=2).stderr


@pytest.mark.parametrize(
    "hosts", ["n[1-999999999999999999]", "a[1-999]b[1-999]c[1-999]", "a[1-200000],b[1-200000]"]
)
def test_an_absurd_host_list_is_refused_in_little_memory(node, hosts, sanitized):
    cap = [] if sanitized else ["prlimit", f"--as={256 << 20}"]
    child = node.popen([*cap, "resolve-cli", "warm", hosts], stderr=subprocess.PIPE)
    assert "more than 262144 hosts" in child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 2
    assert usage.ru_maxrss < 256 << 10  # KiB; an address-space limit would stop ASan


def test_colour_and_the_progress_bar_are_for_terminals(daemon):
    assert "\033[32mhealthy" in on_terminal(daemon, "status", TERM="xterm", NO_COLOR="")
    assert "\033" not in on_terminal(daemon, "status", TERM="xterm", NO_COLOR="1")
    assert "\033" not in on_terminal(daemon, "warm", "node[1-9]", TERM="dumb")
    assert "#] 9/9" in on_terminal(daemon, "warm", "node[1-9]", TERM="xterm")
    done = cli(daemon, "warm", "node[1-9]")
    assert "\033" not in cli(daemon, "status").stdout + done.stdout and done.stderr == ""


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["frobnicate"],
        ["query"],
        ["query", "lid:0"],
        ["query", "gid:node9"],
        ["query", "x" * 64],
        ["query", "\033[2J"],
        ["query", "--pkey", "0x8000", "node9"],
        ["query", "--addrinfo", "lid:9"],
        ["flush", ""],
        ["flush", "--port", ""],
        ["flush", "node[2-1]"],
        ["log-level", "loud"],
        ["--timeout", "0", "status"],
        ["--timeout", "nan", "status"],
        ["warm", "n[1-"],
    ],
)
def test_bad_usage(node, tmp_path, words):
    done = cli(node, "--json", "--runtime-dir", tmp_path, *words, status=2)
    assert json.loads(done.stdout)["error"]["message"] in done.stderr
    assert "\033" not in done.stderr


@pytest.mark.parametrize("words", ["query node9", "warm node9", "stats", "status", "flush"])
def test_an_absent_or_hung_daemon(daemon, tmp_path, words):
    absent = ask(daemon, "--runtime-dir", tmp_path, *words.split(), status=3)
    with daemon.frozen():
        hung = ask(daemon, *words.split(), "--timeout", "0.1", status=3)
    assert absent["error"]["code"] == hung["error"]["code"] == "unreachable"


def test_output_that_cannot_be_written_is_a_failure(daemon):
    with open("/dev/full", "w") as full:
        assert daemon.popen(["resolve-cli", "stats"], stdout=full).wait() == 1


def test_migrate_never_overwrites(node, tmp_path):
    (tmp_path / "opts").write_text("server_port 7000\nprovider other\n")
    (tmp_path / "addr").write_text("node2 ibsim0 1 default\n")
    words = ["migrate", "-O", tmp_path / "opts", "-A", tmp_path / "addr"]
    done = cli(node, *words)
    assert "7000" in done.stdout and "opts:2" in done.stderr
    assert yaml.safe_load(done.stdout)["endpoints"][0]["addresses"] == ["node2"]
    assert ask(node, *words)["yaml"] == done.stdout

    target = tmp_path / "new.yaml"
    cli(node, *words, "-o", target)
    assert target.read_text() == done.stdout
    target.write_text("mine")
    (tmp_path / "link").symlink_to("elsewhere")
    for taken in (target, tmp_path / "link"):
        assert "exists" in cli(node, *words, "-o", taken, status=1).stderr
    assert target.read_text() == "mine"
    assert sorted(os.listdir(tmp_path)) == ["addr", "link", "new.yaml", "opts"]
    assert "absent" in cli(node, "migrate", "-O", tmp_path / "absent", status=2).stderr
