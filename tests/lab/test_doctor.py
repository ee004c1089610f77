# SPDX-License-Identifier: MIT
"""resolve-cli doctor, on healthy nodes and on each fault that the lab can make."""

from lab.rig.cli import ask, cli

GET = 0x01


def examine(place, *peers, status=1, **options):
    """The findings by check and subject, without those about the machine that runs the tests."""
    report = ask(place, "doctor", *peers, status=status, **options)
    assert report["healthy"] == (status == 0)
    assert all(f["advice"] for f in report["findings"] if f["level"] in ("warning", "error"))
    return {
        (finding["check"], finding["subject"]): finding
        for finding in report["findings"]
        if finding["code"] != "ibacm_enabled"
    }


def codes(findings):
    return {check: finding["code"] for (check, _), finding in findings.items()}


def test_a_healthy_node_passes_after_a_few_gets_that_change_nothing(new_lab):
    lab = new_lab(64)
    daemon = lab.daemon(2, {"multicast": {"enabled": False}})
    cli(daemon, "warm", "node[3-64]")
    cached = [entry["path"] for entry in ask(daemon, "cache")["paths"]]
    lab.sa.reset_counts()

    peers = "node5", f"gid:{lab.node(6).gid}", "node1"
    report = ask(daemon, "doctor", *peers)
    assert report["sa_queries"] == 3 + 8 + len(peers)
    assert lab.sa.count(2) == lab.sa.count(2, GET) <= report["sa_queries"] + 1
    assert [entry["path"] for entry in ask(daemon, "cache")["paths"]] == cached
    assert report["daemon"]["pid"] == daemon.pid
    assert report["system"]["libibverbs"].startswith("libibverbs.so.1.")

    found = codes(examine(daemon, *peers, status=0))
    found.pop("conflicts", None)
    assert found == {
        "daemon": "running",
        "kernel": "disabled",
        "port": "active",
        "events": "followed",
        "map": "off",
        "sa": "answers",
        "permits": "unrestricted",
        "qos": "off",
        "paths": "same",
        "peer": "same",
    }
    assert "0 errors and" in cli(daemon, "doctor").stdout.splitlines()[-1]


def test_a_stale_path_is_shown_and_left_as_it_is(lab):
    daemon = lab.daemon(2)
    old = daemon.connect().path("node5").dlid
    lab.change_lid(5, 77)
    findings = examine(daemon, "node5", "node6", "nobody")
    for key in ("paths", "ibsim0:1"), ("peer", "node5"):
        assert f"is not the SA's: dlid {old} -> 77." in findings[key]["message"]
    assert findings["peer", "node6"]["code"] == "same"
    assert findings["peer", "nobody"]["code"] == "unresolved"
    assert daemon.connect().path("node5").dlid == old


def test_under_qos_it_repeats_the_cached_question_and_warns_of_a_lax_setting(new_lab):
    policy = "qos-ulps\ndefault : 0\nany, service-id 0x1234 : 3\nend-qos-ulps"
    daemon = new_lab(qos=policy).daemon(2, {"librdmacm": {"strict": False}})
    assert daemon.connect().path("node5", service_id=0x1234).sl == 3
    found = codes(examine(daemon, status=0))
    assert (found["qos"], found["paths"]) == ("not_strict", "same")
    daemon.reload({"librdmacm": None})
    assert codes(examine(daemon, status=0))["qos"] == "on"


def test_it_says_what_a_filtering_sa_withholds_and_that_a_port_has_no_events(lab):
    daemon = lab.daemon(2, env={"IBLAB_NO_VERBS": "1"})
    with lab.sa.filtering():
        found = codes(examine(daemon, status=0))
    assert (found["permits"], found["events"]) == ("single_paths_only", "no_verbs")


def test_without_a_daemon_it_still_checks_the_port_and_gives_up_on_a_silent_sa(lab):
    place = lab.sandbox(2)
    found = codes(examine(place, "node5"))
    assert (found["daemon"], found["sa"], found["peer"]) == ("unreachable", "answers", "no_daemon")
    with lab.sa.drop(node=2) as lost:
        assert codes(examine(place, "--timeout", "0.5"))["sa"] == "silent"
        assert lost.hits == 2
    lab.unlink(2)
    assert examine(place)["port", None]["code"] == "none_active"


def test_it_finds_ibacm_in_the_daemons_place(lab):
    report = ask(lab.ibacm(2), "doctor", status=1)
    assert "other_daemon" in [finding["code"] for finding in report["findings"]]


def test_it_tells_a_port_that_is_left_alone_from_one_that_the_daemon_has_missed(lab):
    extra = {"IBLAB_EXTRA_DEVICE": "smi0"}
    daemon = lab.daemon(2, env=extra)
    assert examine(daemon, status=0, env=extra)["port", "smi0:1"]["code"] == "no_qp1"
    findings = examine(daemon, env={"IBLAB_EXTRA_DEVICE": "locked0"})
    assert findings["events", "locked0:1"]["code"] == "port_not_served"
    assert findings["sa", "locked0:1"]["code"] == "not_permitted"

    # To the doctor, another node's port looks like ours after a change.
    findings = examine(daemon, env={"IBLAB_NODE": lab.node(3).ibsim_name})
    change = f"lid {lab.node(2).lid} -> {lab.node(3).lid}"
    assert change in findings["events", "ibsim0:1"]["message"]


def test_a_limited_member_is_healthy_though_it_has_no_path_to_itself(new_lab):
    lab = new_lab(partitions="Default=0x7fff : ALL=limited, SELF=full;")
    found = codes(examine(lab.daemon(2), "node1", status=0))
    assert (found["sa"], found["peer"]) == ("answers", "same")


def test_the_nodes_own_path_is_no_fault_under_qos(new_lab):
    daemon = new_lab(qos="qos-ulps\ndefault : 3\nend-qos-ulps").daemon(2)
    assert codes(examine(daemon, "node2", status=0))["peer"] == "own_port"


def test_a_daemon_without_ports_is_not_blamed_on_cables_or_capabilities(lab):
    daemon = lab.daemon(2, {"ports": {"exclude": ["*"]}, "kernel": {"enabled": True}})
    findings = examine(daemon)
    assert findings["kernel", None]["code"] == "no_port"
    assert "ports.exclude" in findings["port", None]["advice"]


def test_its_peers_are_bounded_and_each_costs_two_gets_when_cold(new_lab):
    lab = new_lab(64)
    daemon = lab.daemon(2, {"multicast": {"enabled": False}})
    peers = [f"node{number}" for number in range(3, 20)]
    assert "16 peers at most" in cli(daemon, "doctor", *peers, status=2).stderr
    daemon.wait_for_qos()
    lab.sa.reset_counts()
    examine(daemon, *peers[:16], status=0)
    assert lab.sa.count(2) == lab.sa.count(2, GET) <= 11 + 2 * 16
