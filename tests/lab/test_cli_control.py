# SPDX-License-Identifier: MIT
"""The commands of resolve-cli that use the control socket."""

import json
import re
import subprocess

import pytest

from lab.rig import Method, Status, wait_until
from lab.rig.cli import ask, cli, query, status_now

TWO_PARTITIONS = "Default=0x7fff : ALL=full ;\nStorage=0x1 : ALL=full ;"
QUICK_SA = {"sa": {"timeout": "500ms"}}


def cached(daemon, *words):
    return {entry["path"]["dgid"]: entry for entry in ask(daemon, "cache", *words)["paths"]}


def status_once_unhealthy(daemon):
    return wait_until(lambda: not (now := status_now(daemon))["healthy"] and now, "ill health")


def samples(text):
    lines = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in lines}


@pytest.fixture
def daemon(shared_lab):
    with shared_lab.daemon(2) as daemon:
        yield daemon


def test_status_describes_the_node(shared_lab, daemon):
    daemon.wait_for_multicast()
    cli(daemon, "query", "--no-table", "node9", "node9", "lid:900", status=1)
    status = ask(daemon, "status")
    (port,) = status["ports"]
    assert status["healthy"] and status["problems"] == [] and status["pid"] == daemon.pid
    assert (port["name"], port["gid"], port["lid"]) == (
        "ibsim0:1",
        daemon.node.gid,
        daemon.node.lid,
    )
    assert port["sm_lid"] == shared_lab.node(1).lid
    assert (port["sa"]["state"], port["sa"]["supports_qos"]) == ("up", False)
    assert (port["sa"]["notices"], port["sa"]["bulk"]) == ("off", "on")
    assert port["multicast_groups"][0]["mgid"] in daemon.node.groups
    assert status["cache"]["paths"] == status["cache"]["shared_table"] == 1
    assert status["cache"]["hosts"] == 128
    requests = status["requests"]
    assert (requests["total"], requests["cache_hits"], requests["outcomes"]["no_path"]) == (3, 1, 1)
    assert "1 no_path" in cli(daemon, "status").stdout
    assert cli(daemon, "status", "-q", "--port", "ibsim0").stdout == ""
    assert cli(daemon, "status", "-q", "-p", "other:2", status=1).stdout == (
        "there is no port other:2\n"
    )


def test_status_finds_a_dead_sm_that_no_lookup_has_met(lab):
    daemon = lab.daemon(2, QUICK_SA)
    cli(daemon, "status", "--wait")
    lab.opensm.kill()
    status = status_once_unhealthy(daemon)
    assert status["ports"][0]["sa"]["state"] == "down"
    assert "does not answer" in cli(daemon, "status", status=1).stdout
    assert samples(cli(daemon, "metrics").stdout)['ibresolved_sa_up{port="ibsim0:1"}'] == 0
    assert ask(daemon, "explain", "node5", status=1)["diagnosis"]["code"] == "sa_down"
    assert not ask(daemon, "status", "--wait", "--timeout", "2", status=1)["healthy"]

    waiting = daemon.popen(["resolve-cli", "status", "--wait", "-q"])
    lab.restart_opensm()
    assert waiting.wait() == 0


def test_status_reports_a_stalled_sa_that_the_daemon_still_waits_for(lab):
    daemon = lab.daemon(2, {"sa": {"timeout": "60s", "retries": 20}})
    cli(daemon, "status", "--wait")
    with lab.opensm.frozen():
        status = status_once_unhealthy(daemon)
    assert status["problems"] == [f"ibsim0:1: the SA at LID {lab.node(1).lid} does not answer"]
    assert status["ports"][0]["sa"]["state"] == "unknown"
    cli(daemon, "status", "--wait")


def test_status_waits_for_the_daemon_and_its_port(lab):
    daemon = lab.daemon(2)
    lab.unlink(2)
    wait_until(lambda: status_now(daemon)["problems"] == ["no port is active"], "the port to go")
    assert status_now(daemon, "-p", "ibsim0:1")["problems"] == ["ibsim0:1 is not active"]
    assert "not active" in cli(daemon, "status", status=1).stdout
    assert ask(daemon, "explain", "node5", status=1)["diagnosis"]["code"] == "port_down"
    daemon.stop()
    assert not (daemon.runtime_dir / "ibresolved/control").exists()
    cli(daemon, "status", "--wait", "--timeout", "0.5", status=3)

    waiting = daemon.popen(["resolve-cli", "status", "--wait", "-q"])
    daemon.restart()
    lab.relink(2)
    assert waiting.wait() == 0


def test_explain_shows_each_step(shared_lab, daemon):
    peer = shared_lab.node(9)
    cold = ask(daemon, "explain", peer.ip)
    assert [step["stage"] for step in cold["steps"]] == "source endpoint address path path".split()
    assert "hosts_file" in cold["steps"][2]["text"]
    assert cold["path"]["dlid"] == peer.lid and not cold["cached"] and cold["diagnosis"] is None
    assert "cached answer from sa" in cli(daemon, "explain", peer.ip).stdout
    assert not ask(daemon, "explain", "--no-cache", peer.ip)["cached"]

    assert ask(daemon, "explain", "-k", "0x8009", "node9", status=1)["outcome"] == "no_partition"
    assert ask(daemon, "explain", "-s", "127.9.9.9", "node9", status=1)["outcome"] == "no_source"
    assert f"gid:{peer.gid}" in cli(daemon, "explain", peer.gid, status=1).stdout


def test_explain_tells_a_partition_from_an_absent_port(new_lab):
    lab = new_lab(partitions="Default=0x7fff : ALL=full ;\nPart=0x1 : ALL=limited ;")
    daemon = lab.daemon(2)
    forbidden = ask(daemon, "explain", "--pkey", "0x0001", "node5", status=1)["diagnosis"]
    assert forbidden["code"] == "partition"
    assert f"LID {lab.node(5).lid}" in forbidden["message"] and "0x0001" in forbidden["message"]
    assert "limited" in " ".join(forbidden["checks"])
    cli(daemon, "query", "--pkey", "0x0001", "node5", status=1)
    cli(daemon, "verify")

    lab.unlink(6)
    assert ask(daemon, "explain", "node6", status=1)["diagnosis"]["code"] == "absent_or_isolated"


def test_cache_filters_and_flush(new_lab):
    lab = new_lab(partitions=TWO_PARTITIONS)
    daemon = lab.daemon(2, {"addresses": {"hosts_file": None, "system_resolver": False}})
    for serving in (daemon, lab.daemon(5)):
        serving.wait_for_multicast()
    five, six, seven = (lab.node(n).gid for n in (5, 6, 7))
    cli(daemon, "query", "node5", f"gid:{six}")
    cli(daemon, "query", "--pkey", "0x8001", f"gid:{seven}")

    assert set(cached(daemon)) == set(cached(daemon, "-p", "ibsim0:1")) == {five, six, seven}
    assert set(cached(daemon, "node5")) == {five}
    assert set(cached(daemon, f"lid:{lab.node(6).lid}")) == {six}
    assert cached(daemon, "--pkey", "1")[seven]["query"] == {"dgid": seven, "pkey": "0x8001"}
    assert cached(daemon, "stranger") == cached(daemon, "--addresses") == {}
    (address,) = ask(daemon, "cache", "--addresses")["addresses"]
    assert (address["address"], address["gid"], address["origin"]) == ("node5", five, "peer")
    assert ask(daemon, "cache", "--paths")["addresses"] == []
    assert "3 paths and 1 address." in cli(daemon, "cache").stdout

    assert "ibsim0:1" in cli(daemon, "flush", "-p", "mlx5_0:1", status=2).stderr
    assert ask(daemon, "flush", "node5") == {"paths": 1, "addresses": 1}
    assert set(cached(daemon)) == {six, seven}
    assert ask(daemon, "flush", "--port", "ibsim0:1")["paths"] == 2
    assert cached(daemon) == {}


def test_a_flushed_answer_is_gone_from_the_shared_table(shared_lab, daemon):
    query(daemon, "node9")
    assert query(daemon, "node9")["from_table"]
    assert cli(daemon, "flush").stdout == "Flushed 1 path and 0 addresses.\n"
    with daemon.frozen():
        cli(daemon, "query", "--timeout", "0.1", "node9", status=3)


def test_verify_reports_and_repairs(lab):
    daemon = lab.daemon(2)
    five, six = lab.node(5), lab.node(6)
    old, gone = five.lid, six.gid
    cli(daemon, "warm", "node[3-8]", f"lid:{old}")
    assert "7 paths: 7 confirmed" in cli(daemon, "verify").stdout

    lab.change_lid(5, 1000)
    lab.unlink(6)
    result = ask(daemon, "verify", status=1)
    assert [result[key] for key in ("same", "changed", "gone", "unchecked")] == [4, 1, 2, 0]
    (changed,) = (one for one in result["differences"] if one["type"] == "changed")
    assert changed["fields"] == ["dlid"]
    assert (changed["cached"]["dlid"], changed["sa"]["dlid"]) == (old, 1000)
    assert gone not in cached(daemon)
    assert query(daemon, "node5")["path"]["dlid"] == 1000
    cli(daemon, "verify")

    lab.change_lid(5, 1001)
    assert "dlid 1000 -> 1001" in cli(daemon, "verify", status=1).stdout
    with lab.sa.refuse(Status.UNSUPPORTED):
        assert re.search(
            r"\d could not be checked: sa_refused", cli(daemon, "verify", status=1).stdout
        )


def test_verify_of_a_large_cache_costs_the_sa_one_bulk_query(new_lab):
    lab = new_lab(400)
    daemon = lab.daemon(2)
    cli(daemon, "warm", "node[1-400]")
    # A port sends at most two bulk queries in paths.max_age. A restart resets that count.
    daemon.stop()
    lab.change_lid(399, 500)  # this sweep may outlast a query's timeout
    daemon.restart()
    total = len(cached(daemon))
    lab.sa.reset_counts()
    result = ask(daemon, "verify", status=1)
    assert (result["total"], result["same"], result["changed"]) == (total, total - 1, 1)
    assert lab.sa.count(2, Method.GET_TABLE) == 1 and lab.sa.path_queries(2) < 150 < total


def test_verify_checks_each_path_once_although_it_copies_them_in_slices(shared_lab):
    with shared_lab.daemon(2, {"paths": {"service_id": "always"}}) as daemon:
        for service_id in range(1, 21):
            cli(daemon, "warm", "--service-id", str(service_id), "node[3-64]")
        total = ask(daemon, "status")["cache"]["paths"]
        result = ask(daemon, "verify")
        assert result["total"] == result["same"] == total >= 20 * 62


def test_monitor_follows_requests_and_events(lab):
    daemon = lab.daemon(2)
    monitors = [
        daemon.popen(["resolve-cli", "monitor", *words], stdout=subprocess.PIPE)
        for words in (["--json"], ["--failures"])
    ]
    for monitor in monitors:
        monitor.stdout.readline()
    cli(daemon, "query", "--no-table", "node5", "node5", "lid:900", status=1)
    lab.unlink(2)
    daemon.wait_for_log("not active")
    daemon.stop()

    items = [json.loads(line) for line in monitors[0].stdout]
    assert [(one["outcome"], one["cached"]) for one in items if one.get("type") == "request"] == [
        ("success", False),
        ("success", True),
        ("no_path", False),
    ]
    assert any(one.get("text") == "not active" for one in items)
    text = monitors[1].stdout.read()
    assert "LID 900: no_path" in text and "ibsim0:1: not active" in text and "node5" not in text
    assert [monitor.wait() for monitor in monitors] == [3, 3]


def test_log_level_and_reload(daemon):
    assert cli(daemon, "log-level").stdout == "info\n"
    assert ask(daemon, "log-level", "debug") == {"level": "debug"}
    query(daemon, "node9")
    daemon.wait_for_log("node9: ")

    daemon.configure({"paths": {"max_age": "3m"}, "server": {"port": 1}})
    assert "need a restart" in cli(daemon, "reload").stderr
    daemon.configure({"paths": {"max_age": "\033[2Jsoon"}})
    refusal = cli(daemon, "reload", status=1).stderr
    assert "ibresolved.yaml:" in refusal and "\033" not in refusal
    cache = ask(daemon, "status")["cache"]
    assert (cache["max_age_seconds"], cache["paths"]) == (180, 1)


def test_metrics_count_what_happened(daemon, tmp_path):
    cli(daemon, "query", "--no-table", "node9", "node9", "lid:900", status=1)
    file = tmp_path / "ibresolved.prom"
    assert cli(daemon, "metrics", "-o", file).stdout == ""
    values = samples(file.read_text())
    assert values["ibresolved_up"] == values["ibresolved_healthy"] == 1
    assert values['ibresolved_requests_total{outcome="success"}'] == 2
    assert values['ibresolved_sa_queries_total{port="ibsim0:1",kind="path"}'] == 2
    assert values['ibresolved_request_duration_seconds_bucket{le="+Inf"}'] == 3
    assert values['ibresolved_sa_query_duration_seconds_sum{port="ibsim0:1"}'] > 0
    assert file.stat().st_mode & 0o777 == 0o644

    daemon.stop()
    cli(daemon, "metrics", "-o", file, status=3)
    assert samples(file.read_text()) == {"ibresolved_up": 0}
    assert list(tmp_path.iterdir()) == [file]
