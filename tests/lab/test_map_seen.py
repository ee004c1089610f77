# SPDX-License-Identifier: MIT
"""What status, explain, doctor and the metrics say of the fabric map, and the other commands."""

import os
import re
import subprocess

import pytest
import yaml

from lab.rig import Lab
from lab.rig.cli import ask, cli, query
from lab.rig.map_site import MapSite
from lab.rig.paths import REPOSITORY

ALERTS = REPOSITORY / "contrib/prometheus-alerts.yaml"
PORT = "ibsim0:1"
ZERO_KEY = "ed25519:" + "00" * 32


def map_of(daemon):
    """It fails unless the node is healthy, which no state of the map may change."""
    return ask(daemon, "status")["ports"][0]["map"]


def wait_for_state(daemon, state):
    return daemon.wait_until(lambda: (now := map_of(daemon))["state"] == state and now, state)


def map_metrics(daemon):
    found = re.findall(r"^ibresolved_map_(\S+) (\S+)$", cli(daemon, "metrics").stdout, re.M)
    return {name.replace(f'port="{PORT}"', ""): float(value) for name, value in found}


def finding(daemon, status=0):
    (one,) = (f for f in ask(daemon, "doctor", status=status)["findings"] if f["check"] == "map")
    return one


def steps(daemon, *words):
    return {
        step["stage"]: step["text"]
        for step in ask(daemon, "explain", "--no-check", *words)["steps"]
    }


@pytest.fixture(scope="module")
def site():
    """Its tests leave the fabric and the publisher as they are. A rule names service ID 7."""
    qos = "qos-ulps\ndefault : 0\nany, service-id 7 : 2\nend-qos-ulps"
    with Lab(8, qos=qos) as lab:
        site = MapSite(lab)
        site.publisher.next_lease()
        yield site


@pytest.fixture
def daemon(site):
    with site.daemon(2, fetch=False) as daemon:
        wait_for_state(daemon, "in_use")
        yield daemon


def test_without_a_key_the_map_is_off_and_takes_no_room(site):
    with site.lab.daemon(2) as daemon:
        counters = dict.fromkeys(["hits", "comparisons", "mismatches"], 0)
        assert map_of(daemon) == {"state": "off", "reason": None, "lease": None} | counters
        assert "map" not in cli(daemon, "status").stdout
        assert "map" not in steps(daemon, "node5")
        assert map_metrics(daemon) == {}
        assert finding(daemon)["level"] == "ok"


def test_a_map_in_use_shows_its_generation_age_and_hits(site, daemon):
    generation = site.publisher.lease.generation
    assert f"from the fabric map, generation {generation}," in steps(daemon, "node5")["path"]
    status = map_of(daemon)
    lease = status.pop("lease")
    assert status == dict(state="in_use", reason=None, hits=1, comparisons=0, mismatches=0)
    assert (lease["generation"], lease["changed_ports"]) == (generation, 0)
    assert 24 <= lease["age_seconds"] + lease["remaining_seconds"] <= 30

    text = cli(daemon, "status").stdout
    assert re.search(rf"map +in use\n +generation {generation}, .* old, .* left;.*\n +1 hit;", text)
    metrics = map_metrics(daemon)
    assert 0 < metrics.pop("lease_age_seconds{}") < 30
    assert metrics == {
        "in_use{}": 1,
        'state{,state="in_use"}': 1,
        "generation{}": generation,
        "hits_total{}": 1,
        "comparisons_total{}": 0,
        "mismatches_total{}": 0,
    }
    found = finding(daemon)
    assert (found["level"], found["subject"], found["code"]) == ("ok", PORT, "in_use")
    assert str(generation) in found["message"]


def test_warm_sends_the_sa_nothing_and_counts_as_cached(site, daemon):
    site.lab.sa.reset_counts()
    assert ask(daemon, "warm", "node[3-8]")["resolved"] == 6
    assert site.lab.sa.path_queries(2) == 0
    assert query(daemon, "node5")["from_table"]
    assert ask(daemon, "cache")["paths"] == []
    assert ask(daemon, "verify")["total"] == 0
    assert ask(daemon, "status")["requests"]["cache_hits"] == map_of(daemon)["hits"] == 6
    counters = ask(daemon, "stats")["counters"]
    assert (counters["route_cache"], counters["route_query"]) == (6, 0)
    assert ask(daemon, "explain", "node5")["cached"]


@pytest.mark.parametrize("words", [[], ["--service-id", "8"]], ids=["plain", "service"])
def test_query_verify_compares_the_map_with_the_sa(daemon, words):
    assert query(daemon, "--verify", "node5", *words)["verify"]["matches"]
    # A comparison is passed over if a later lease comes while the SA is asked.
    daemon.wait_until(
        lambda: query(daemon, "--verify", "node5", *words) and map_of(daemon)["comparisons"],
        "a comparison",
    )
    assert map_of(daemon)["mismatches"] == 0


def test_explain_says_why_a_named_service_goes_to_the_sa(daemon):
    assert "only the SA knows" in steps(daemon, "node5", "--service-id", "7")["map"]
    assert "fabric map" in steps(daemon, "node5", "--service-id", "8")["path"]
    assert [entry["path"]["sl"] for entry in ask(daemon, "cache")["paths"]] == [2]


def test_keys_without_a_fetcher_or_with_the_wrong_key_are_warnings(site, tmp_path):
    with site.daemon(2, {"map": {"folder": str(tmp_path)}}, fetch=False) as daemon:
        daemon.wait_for_log("there is no lease")
        reason = f"there is no lease in {tmp_path}"
        assert f"not in use (no_lease): {reason}" in cli(daemon, "status").stdout
        assert reason in steps(daemon, "node5")["map"]
        metrics = map_metrics(daemon)
        assert (metrics["in_use{}"], metrics['state{,state="no_lease"}']) == (0, 1)
        assert "generation{}" not in metrics
        found = finding(daemon)
        assert (found["level"], found["code"]) == ("warning", "no_lease")
        assert reason in found["message"] and "ibresolved-map-fetch" in found["advice"]

        daemon.reload({"map": {"folder": str(site.publisher.folder), "public_keys": [ZERO_KEY]}})
        wait_for_state(daemon, "bad_file")
        assert "map.public_keys" in finding(daemon)["advice"]
        daemon.reload({"map": None})
        assert map_of(daemon)["state"] == "off"


def test_a_reason_from_outside_stays_text(site, tmp_path):
    (tmp_path / os.fsdecode(b'\x1b[2J"\n\xff.lease')).write_text("no lease")
    with site.daemon(2, {"map": {"folder": str(tmp_path)}}, fetch=False) as daemon:
        escaped = r'\x1b[2J"\x0a\xff.lease'
        assert escaped in wait_for_state(daemon, "bad_file")["reason"]
        for words in ["status"], ["doctor"], ["explain", "node5"]:
            assert escaped in cli(daemon, *words).stdout
        assert escaped in daemon.log
        assert "[2J" not in cli(daemon, "metrics").stdout


def test_a_withheld_map_shows_the_publishers_reason(new_lab):
    site = MapSite(new_lab(opensm_options={"routing_engine": "lash"}))
    daemon = site.daemon(2, fetch=False)
    status = wait_for_state(daemon, "withheld")
    assert "lash" in status["reason"] and status["lease"]
    found = finding(daemon)
    assert found["level"] == "warning" and status["reason"] in found["message"]


def test_a_flush_and_a_contradiction_each_last_until_a_later_lease(lab):
    site = MapSite(lab)
    daemon = site.daemon(2, fetch=False)
    wait_for_state(daemon, "in_use")
    assert query(daemon, "node5")["path"]
    with site.publisher.frozen():
        cli(daemon, "flush")
        assert map_of(daemon)["state"] == "set_aside"
        assert not query(daemon, "node5")["from_table"]
        assert map_of(daemon)["hits"] == 1
    wait_for_state(daemon, "in_use")

    with site.publisher.frozen():
        lab.change_lid(6, 99)
        assert query(daemon, "--verify", "node6", status=1)["verify"]["fields"] == ["dlid"]
        assert query(daemon, "node6")["path"]["dlid"] == 99
        assert map_of(daemon)["state"] == "contradicted"
        assert map_metrics(daemon)["mismatches_total{}"] == 1
        found = finding(daemon, status=1)
        assert (found["level"], found["code"]) == ("error", "contradicted")
    assert wait_for_state(daemon, "in_use")["lease"]["changed_ports"] == 1


def test_a_lapsed_lease_is_still_shown(lab):
    site = MapSite(lab, ["--lease", "1s"])
    daemon = site.daemon(2, fetch=False)
    wait_for_state(daemon, "in_use")
    site.publisher.kill()
    lease = wait_for_state(daemon, "lapsed")["lease"]
    assert lease["remaining_seconds"] == 0 and lease["age_seconds"] >= 0.8
    assert "old, lapsed;" in cli(daemon, "status").stdout
    assert "ibresolved-map-publish" in finding(daemon)["advice"]


@pytest.fixture
def all_metrics(site, daemon):
    site.publisher.wait_until(lambda: site.publisher.metric("has_paths"), "its metrics")
    return cli(daemon, "metrics").stdout + site.publisher.metrics_file.read_text()


def test_the_alerts_and_the_manual_name_the_real_metrics(all_metrics):
    used = set(re.findall(r"ibresolved_\w+", ALERTS.read_text()))
    assert used - set(re.findall(r"\w+", all_metrics)) == set()
    manual = (REPOSITORY / "docs/monitoring.md").read_text()
    families = re.findall(r"# TYPE ibresolved_(\w+)", all_metrics)
    assert families and [name for name in families if f"`{name}`" not in manual] == []


@pytest.mark.slow
def test_promtool_accepts_the_metrics(all_metrics):
    subprocess.run(["promtool", "check", "metrics"], input=all_metrics, text=True, check=True)


# Series have one value a minute. Each case lists the alerts that fire after 20 minutes.
NODE = {"port_active": "1x20", "map_in_use": "0x20"}
PUBLISHER = {
    "publisher_timestamp_seconds": "0+60x20",
    "publisher_agreed_timestamp_seconds": "-2+60x20",
    "publisher_lease_seconds": "30x20",
    "publisher_generation": "5x20",
    "publisher_master": "1x20",
    "publisher_has_paths": "1x20",
    "publisher_mismatches_total": "0x20",
}
NO_LEASE = {"publisher_timestamp_seconds": "0+60x20", "publisher_has_paths": "0x20"}
ALERT_CASES = [
    (NODE | {"map_in_use": "1x20", "map_mismatches_total": "0+1x20"}, []),
    (NODE | {"map_in_use": "1x10 0x9", "map_state/lapsed": "_x11 1x9"}, []),
    (NODE | {"map_state/lapsed": "1x9 stale", "map_state/no_lease": "_x10 1x10"}, ["NotInUse"]),
    (NODE | {"map_state/port_down": "1x20", "port_active": "0x20"}, []),
    (NODE | {"map_state/port_changed": "1x20"}, []),
    (NODE | {"map_state/withheld": "1x20"}, []),
    ({"map_state/contradicted": "_x19 1x1"}, []),
    ({"map_state/contradicted": "_x15 1x5"}, ["Mismatch"]),
    (PUBLISHER, []),
    (
        PUBLISHER
        | {"publisher_timestamp_seconds": "2x20", "publisher_agreed_timestamp_seconds": "0x20"},
        ["PublisherStopped"],
    ),
    (PUBLISHER | {"publisher_agreed_timestamp_seconds": "0x20"}, ["LeaseNotRenewed"]),
    (NO_LEASE | {"publisher_master": "1x20"}, ["LeaseNotRenewed"]),
    (NO_LEASE | {"publisher_master": "0x20"}, []),
    (PUBLISHER | {"publisher_has_paths": "0x20"}, ["PathsWithheld"]),
    (PUBLISHER | {"publisher_mismatches_total": "0x15 1x4"}, ["PublisherMismatch"]),
]


@pytest.mark.slow
def test_each_alert_fires_for_its_cause_alone(tmp_path):
    def series(key, values):
        name, _, state = key.partition("/")
        labels = f'instance="n",port="{PORT}",state="{state}"'
        return {"series": f"ibresolved_{name}{{{labels}}}", "values": values}

    def case(inputs, alerts):
        firing = 'ALERTS{alertstate="firing",alertname=~".*Map.*"}'
        short = f'label_replace({firing}, "name", "$1", "alertname", ".*?Map(.*)")'
        expected = [{"labels": f'{{name="{name}"}}', "value": 1} for name in alerts]
        check = {"expr": f"count by (name) ({short})", "eval_time": "20m", "exp_samples": expected}
        return {
            "interval": "1m",
            "input_series": [series(*item) for item in inputs.items()],
            "promql_expr_test": [check],
        }

    tests = {"rule_files": [str(ALERTS)], "tests": [case(*one) for one in ALERT_CASES]}
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump(tests))
    subprocess.run(["promtool", "test", "rules", tmp_path / "tests.yaml"], check=True)
