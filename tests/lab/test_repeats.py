# SPDX-License-Identifier: MIT
"""A repeated request gets the same reply from the shared table or the core, monitored or not."""

import json
import subprocess

from lab.rig.acm import DESTINATION, NODELAY, SOURCE, address, message, request

IP, OWN_IP = "127.1.0.5", "127.0.0.1"
REQUESTS = [
    request(IP),
    request(IP, OWN_IP),
    request(IP, OWN_IP, flags=NODELAY),
    request(IP, "127.2.0.2"),
    request(IP, "node2"),
    request(IP, sl=3),
    request(OWN_IP),
    request("node5"),
    request("node5", "node2"),
    request(dlid=1),
    message(address(DESTINATION, IP), address(SOURCE, OWN_IP)),
    message(address(DESTINATION, OWN_IP), address(DESTINATION, IP)),
    message(address(SOURCE, IP)),
    message(address(SOURCE | DESTINATION, IP)),
]


def test_replies_and_counters_are_as_without_the_table(shared_lab):
    def transcript(enabled):
        config = {"shared_table": {"enabled": enabled}}
        with shared_lab.daemon(config=config) as daemon, daemon.connect() as client:
            return [client.ask(data) for data in REQUESTS * 3], client.counters()

    replies, counters = transcript(True)
    assert (replies, counters) == transcript(False)
    assert replies[len(REQUESTS)].path == shared_lab.path(2, 5)


def test_monitoring_changes_neither_replies_nor_counters(shared_lab):
    def transcript(daemon):
        with daemon.connect() as client:
            return [client.path(IP, OWN_IP) for _ in range(3)], client.counters()

    with shared_lab.daemon() as daemon:
        unwatched = transcript(daemon)
    with shared_lab.daemon() as daemon:
        monitor = daemon.popen(["resolve-cli", "--json", "monitor"], stdout=subprocess.PIPE)
        items = map(json.loads, monitor.stdout)
        assert next(items)["type"] == "start"
        assert transcript(daemon) == unwatched
        requests = (item for item in items if item["type"] == "request")
        cold, *repeats = (next(requests) for _ in range(3))
        assert not cold["cached"]
        for item in repeats:
            assert item["cached"] and (item["port"], item["path"]) == (cold["port"], cold["path"])
