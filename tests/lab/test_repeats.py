# SPDX-License-Identifier: MIT
"""The daemon answers a repeated lookup by IP from its shared table, and no client can tell."""

import pytest

from lab.rig import AcmStatus, wait_until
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


@pytest.mark.parametrize("source", [None, OWN_IP])
def test_a_repeat_ends_with_its_original(lab, source):
    daemon = lab.daemon(config={"sa": {"notices": True}})
    daemon.wait_for_notices()
    client = daemon.connect()
    assert client.path(IP, source) == client.path(IP, source) == lab.path(2, 5)
    lab.unlink(5)
    wait_until(lambda: client.resolve("node5").status == AcmStatus.ENODATA, "the notice")
    assert client.resolve(IP, source).status == AcmStatus.ENODATA
