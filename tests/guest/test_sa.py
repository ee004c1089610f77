# SPDX-License-Identifier: MIT
"""What takes the kernel's MAD layer: subscriptions, Reports and RMPP."""

import re

from guest.rig import DEFAULT, ask, counters, probe, start_ibresolved, wait_until
from guest.rig.ibresolved import wait_for_notices

NOTICES = "sa.notices: true\n"


def subscriptions(port):
    """The traps that the SA will report to the port."""
    records = port.sa_records("IIR").split("InformInfoRecord dump")
    ours = [text for text in records if re.search(rf"SubscriberGID\.+{port.gid}\s", text)]
    return sorted(int(re.search(r"trap_num\.+(\d+)", text)[1]) for text in ours)


def test_notices_are_subscribed_to_renewed_for_a_new_sm_and_withdrawn(fabric):
    fabric.sm.restart()  # without the subscriptions of daemons that were killed
    assert subscriptions(fabric.port) == []
    daemon = start_ibresolved(fabric.guest, NOTICES)
    wait_until(lambda: subscriptions(fabric.port) == [64, 65], "the subscriptions")
    fabric.sm.restart()
    wait_until(lambda: subscriptions(fabric.port) == [64, 65], "their renewal")
    assert daemon.stop().status == 0
    wait_until(lambda: subscriptions(fabric.port) == [], "their withdrawal")


def test_a_report_is_acknowledged_and_drops_that_ports_paths_alone(fabric):
    guest = fabric.guest
    start_ibresolved(guest, NOTICES + "kernel.enabled: false")
    wait_for_notices(guest)
    assert ask(guest, DEFAULT.peer.ipv4) == fabric.path()
    for gone, queries in ("fe80::99", 1), (fabric.peer_port.gid, 2):
        guest.run([probe("report-probe"), fabric.peer_port.device, fabric.port.lid, gone])
        assert ask(guest, DEFAULT.peer.ipv4) == fabric.path()
        assert counters(guest).route_query == queries


def test_a_port_that_needs_a_grh_reaches_the_sa_and_acknowledges_its_reports(fabric):
    guest, expected = fabric.guest, fabric.path()
    guest.put("/tmp/hosts.data", f"far {fabric.peer_port.gid}\n")
    fabric.require_grh()
    start_ibresolved(guest, NOTICES + "addresses.hosts_file: /tmp/hosts.data")
    assert ask(guest, "far") == expected
    subscriber = fabric.port.lid, "fe80::99", fabric.port.gid
    guest.run([probe("report-probe"), fabric.peer_port.device, *subscriber])


def test_ib_umad_may_be_loaded_after_the_daemon_has_started(fabric):
    guest = fabric.guest
    fabric.remove_adapters()
    guest.run("rmmod ib_umad")
    try:
        guest.run("insmod /rig/softib.ko")
        daemon = start_ibresolved(guest)
        assert "is ib_umad loaded" in daemon.output
    finally:
        guest.run("modprobe ib_umad")
    fabric.reset()
    assert wait_until(lambda: ask(guest, DEFAULT.peer.ipv4), "a path") == fabric.path()


def test_a_table_of_several_segments_arrives_whole(fabric):
    fabric.sm.options = ["--lmc", "3"]
    fabric.sm.lids = {fabric.port.guid: 8, fabric.peer_port.guid: 16}
    fabric.sm.restart()
    rows = fabric.guest.run([probe("bulk-probe"), fabric.port.device]).stdout.splitlines()
    assert {int(row.split()[1]) for row in rows} == set(range(8, 24))
