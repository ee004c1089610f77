# SPDX-License-Identifier: MIT
"""Devices that cannot or must not be used, and adapters that are slow."""

import contextlib
import fcntl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.rig.cli import ask, cli, query, requests_waiting, status_now


class SlowCalls:
    """The daemon's calls of one kind: the readings of adapters, or the firmware commands."""

    def __init__(self, lab, variable):
        self.file = lab.folder / variable
        self.file.touch()
        self.env = {variable: str(self.file)}

    def count(self, word):
        return self.file.read_text().split().count(word)

    @contextlib.contextmanager
    def hanging(self):
        with self.file.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def skipped(daemon):
    return {port["name"]: port["reason"] for port in status_now(daemon)["skipped_ports"]}


def test_a_device_without_qp1_is_skipped_in_silence(lab):
    daemon = lab.daemon(2, env={"IBLAB_EXTRA_DEVICE": "smi0"})
    assert daemon.connect().path("node5") == lab.path(2, 5)
    assert [port["name"] for port in ask(daemon, "status")["ports"]] == ["ibsim0:1"]
    assert skipped(daemon) == {"smi0:1": "no_qp1"}
    assert "smi0" not in daemon.log


def test_an_unusable_device_is_retried_alone_and_warned_of_once(lab):
    readings, start = SlowCalls(lab, "IBLAB_READINGS"), time.monotonic()
    daemon = lab.daemon(2, env={"IBLAB_EXTRA_DEVICE": "locked0", **readings.env})
    daemon.wait_until(lambda: readings.count("locked0") >= 3, "two retries")
    assert time.monotonic() - start >= 1 + 2, "the pause doubles"
    assert readings.count("ibsim0") == 1
    assert daemon.log.count("warning: locked0:1: cannot reach the SA") == 1
    assert "locked0:1: skipped (umad_open_port: Permission denied)" in cli(daemon, "status").stdout
    assert daemon.connect().path("node5") == lab.path(2, 5)


def test_while_a_port_is_read_the_daemon_answers_and_that_ports_lookups_wait(lab):
    readings = SlowCalls(lab, "IBLAB_READINGS")
    daemon = lab.daemon(2, {"server": {"timeout": "60s"}}, env=readings.env)
    before = query(daemon, "node5")["path"]
    with ThreadPoolExecutor() as pool, readings.hanging():
        lab.restart_opensm(new_lids=True)
        daemon.wait_until(lambda: readings.count("ibsim0") > 1, "a reading after the event")
        lookup = pool.submit(query, daemon, "--timeout", "60", "node5")
        daemon.wait_until(lambda: requests_waiting(daemon) == 1, "the lookup to wait")
    after = lookup.result()["path"]
    assert (after["slid"], after["dlid"]) == (lab.node(2).lid, lab.node(5).lid)
    assert after["dlid"] != before["dlid"]


def test_while_a_queue_pair_is_created_the_daemon_answers_and_its_questions_wait(lab):
    firmware = SlowCalls(lab, "IBLAB_FIRMWARE")
    lab.daemon(3, {"endpoints": [{"addresses": ["far"]}]}).wait_for_multicast()
    # The question is repeated after 12 s at the earliest, so only the first can answer in 11.
    config = {"server": {"timeout": "60s"}, "addresses": {"system_resolver": False}}
    with ThreadPoolExecutor() as pool, firmware.hanging():
        daemon = lab.daemon(2, config, env=firmware.env)
        daemon.wait_until(lambda: firmware.count("create_qp"), "the firmware command")
        assert daemon.connect().path("node5") == lab.path(2, 5)
        lookup = pool.submit(query, daemon, "--timeout", "11", "far")
        daemon.wait_until(lambda: requests_waiting(daemon) == 1, "the lookup to wait")
    assert lookup.result()["path"]["dlid"] == lab.node(3).lid


def test_a_queue_pair_that_is_unwanted_once_it_exists_is_destroyed(lab):
    firmware = SlowCalls(lab, "IBLAB_FIRMWARE")
    with firmware.hanging():
        daemon = lab.daemon(2, env=firmware.env)
        daemon.wait_until(lambda: firmware.count("create_qp"), "the firmware command")
        daemon.reload({"ports": {"exclude": ["ibsim0"]}})
    daemon.wait_until(lambda: firmware.count("close_device"), "the adapter to be closed")
    assert firmware.count("destroy_qp") == 1
    assert lab.node(2).multicast_listeners == 0


@pytest.mark.parametrize(
    "multicast, command", [(True, "destroy_qp"), (False, "close_device")], ids=["QP", "device"]
)
def test_an_adapter_that_is_slow_to_close_holds_up_nothing(lab, multicast, command):
    firmware = SlowCalls(lab, "IBLAB_FIRMWARE")
    daemon = lab.daemon(2, {"multicast": {"enabled": multicast}}, env=firmware.env)
    if multicast:
        daemon.wait_for_multicast()
    with firmware.hanging():
        daemon.reload({"ports": {"exclude": ["ibsim0"]}})
        daemon.wait_until(lambda: firmware.count(command), "the firmware command")
        daemon.reload({"ports": {"exclude": []}})
        cli(daemon, "status", "--wait")
        assert daemon.connect().path("node5") == lab.path(2, 5)


def test_an_adapter_that_hangs_collects_only_a_few_queue_pairs(lab):
    firmware = SlowCalls(lab, "IBLAB_FIRMWARE")
    warning = "no multicast: the adapter is slow"
    with firmware.hanging():
        daemon = lab.daemon(2, env=firmware.env)
        for stuck in range(1, 5):
            daemon.wait_until(lambda n=stuck: firmware.count("create_qp") == n, "a new queue pair")
            assert warning not in daemon.log
            daemon.reload({"multicast": {"enabled": False}})
            daemon.reload({"multicast": {"enabled": True}})
        daemon.wait_for_log(warning)
        assert firmware.count("create_qp") == 4
    daemon.wait_until(lambda: firmware.count("create_qp") == 5, "a retry")
    daemon.wait_until(lambda: firmware.count("destroy_qp") == 4, "the others to be destroyed")
    daemon.wait_for_multicast()


@pytest.mark.parametrize("pattern, name", [("ibsim*", "ibsim0"), ("ibsim[0-3]:1", "ibsim0:1")])
def test_an_excluded_port_sends_nothing_and_a_reload_changes_the_list(lab, pattern, name):
    daemon = lab.daemon(2, {"ports": {"exclude": ["mlx5_0", pattern]}})
    assert skipped(daemon) == {name: "excluded"}
    assert daemon.connect().path("node5") is None
    assert lab.sa.count(2) == 0

    daemon.reload({"ports": {"exclude": ["ibsim0:2"]}})
    cli(daemon, "status", "--wait")
    assert skipped(daemon) == {}
    assert daemon.connect().path("node5") == lab.path(2, 5)

    daemon.reload({"ports": {"exclude": [pattern]}})
    assert status_now(daemon)["ports"] == []
    assert daemon.connect().path("node5") is None
