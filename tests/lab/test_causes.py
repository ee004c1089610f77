# SPDX-License-Identifier: MIT
"""`query` and `warm` name the cause of a failure, where ACM's status covers several."""

from lab.rig import Status
from lab.rig.cli import ask, cli, query

SHORT = {"server": {"timeout": "1s"}, "sa": {"timeout": "100ms", "retries": 0}}


def failure(place, *words):
    error = query(place, *words, status=1)["error"]
    return error["code"], error["cause"]


def test_a_mistyped_host_and_a_dead_sm_read_differently(lab):
    daemon = lab.daemon(2, SHORT)
    assert failure(daemon, "127.9.9.9") == ("timed_out", "unknown_address")
    assert "Unknown name or address" in cli(daemon, "query", "127.9.9.9", status=1).stderr

    lab.opensm.kill()
    daemon.wait_until(lambda: failure(daemon, "node5") == ("timed_out", "sa_down"), "a dead SA")
    assert "The SA does not answer" in cli(daemon, "query", "node6", status=1).stderr
    failures = ask(daemon, "warm", "node7", "127.9.9.9", status=1)["failures"]
    assert {each["cause"]: each["hosts"] for each in failures} == {
        "sa_down": ["node7"],
        "unknown_address": ["127.9.9.9"],
    }


def test_each_cause_of_one_status_is_told_apart(lab):
    daemon = lab.daemon(2)
    assert failure(daemon, "gid:fe80::dead") == ("no_data", "no_path")
    assert failure(daemon, "--nodelay", "node3") == ("no_data", "not_cached")
    with lab.sa.refuse(Status.UNSUPPORTED):
        assert failure(daemon, "node4") == ("no_data", "sa_refused")
    assert failure(daemon, "-s", "127.9.9.9", "node5") == ("bad_source", "no_source")
    assert failure(daemon, "-k", "0x8123", "node5") == ("bad_source", "no_partition")
    lab.unlink(2)
    daemon.wait_until(lambda: failure(daemon, "node5") == ("bad_source", "port_down"), "no link")


def test_ibacm_names_no_cause(lab):
    ibacm = lab.ibacm(3)
    assert failure(ibacm, "-s", "127.9.9.9", "node5") == ("bad_source", None)
