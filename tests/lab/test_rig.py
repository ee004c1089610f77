# SPDX-License-Identifier: MIT
"""The rig does what the daemon's tests rely on. Nothing here runs the daemon."""

import errno
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab.rig import BUILD, Attribute, Event, Method, PathRecord, PortState, Status, wait_until
from lab.rig.endpoints import gid_bytes
from lab.rig.processes import Service

PROBE = BUILD / "tests/lab/lab-probe"
AF_IB = 27
GROUP = "ff15:1234:ffff::1"
SOON = 0.05  # a timeout that is meant to run out


def send_path_query(client, source, destination=None, **options):
    """A Get, or without a destination a GetTable."""
    record = bytes(8) + gid_bytes(destination.gid if destination else "::") + gid_bytes(source.gid)
    record += bytes(9) + b"\x81"
    components = 1 << 3 | 1 << 11 | 1 << 12 | (1 << 2 if destination else 0)
    method = Method.GET if destination else Method.GET_TABLE
    client.send(method, Attribute.PATH_RECORD, record, components, **options)


def ask_path(source, destination=None, **options):
    with source.sa_client() as client:
        send_path_query(client, source, destination, **options)
        return client.receive()


def test_oracle_matches_the_wire_and_is_not_counted(lab):
    source, destination = lab.node(2), lab.node(7)
    path = lab.path(source, destination)
    assert (path.sgid, path.dgid, path.dlid) == ("fe80::10:3", "fe80::10:d", destination.lid)
    assert lab.path(source, "fe80::dead") is None
    assert lab.sa.count() == 0

    reply = ask_path(source, destination)
    assert reply.data[:64] == bytes(path)
    assert PathRecord.from_bytes(reply.data[:64]) == path
    assert lab.sa.traffic(source).mads == {(Method.GET, Attribute.PATH_RECORD): 1}


def test_three_levels_carry_a_whole_table(new_lab):
    lab = new_lab(4096)
    table = {path.dgid: path for path in lab.paths(4096)}
    assert {f"fe80::10:{2 * n - 1:x}" for n in range(1, 4097)} <= table.keys()
    assert table[lab.node(2).gid] == lab.path(4096, 2)


def test_fabric_from_ibnetdiscover(lab, new_lab, tmp_path):
    dump = tmp_path / "fabric"
    dump.write_text(lab.node(2).run(["ibnetdiscover"]).stdout)
    copy = new_lab(fabric=dump)
    assert {node.gid for node in copy.nodes} == {node.gid for node in lab.nodes}
    assert copy.path(2, 8).dlid == copy.node(8).lid


def test_umad_recv_reports_the_length_of_a_table(shared_lab):
    reads = shared_lab.node(40).run([PROBE, "table", 30000]).stdout.splitlines()
    length = 56 + (64 + 6) * 112
    assert reads == [f"{-errno.ENOSPC} {length} 0", f"0 {length} 0"]


def test_unanswered_send_comes_back(lab):
    with lab.opensm.frozen():
        assert lab.node(2).run([PROBE, "table", 50]).stdout == f"0 24 {errno.ETIMEDOUT}\n"
    astray = ask_path(lab.node(2), lab.node(3), lid=lab.node(4).lid, timeout=SOON, retries=2)
    assert astray.error == errno.ETIMEDOUT
    assert lab.sa.path_queries(2) == 3


def test_freezing_opensm_leaves_no_error_in_its_log(lab):
    before = len(lab.opensm.log)
    for _ in range(3000):  # a signal to the whole process hits the wrong thread now and then
        with lab.opensm.frozen():
            pass
    lab.opensm.sweep()
    assert "ERR 5404" not in lab.opensm.log[before:]


def test_only_a_frozen_program_is_sent_sigcont(lab, tmp_path):
    command = ["env", "--block-signal=CONT", "sleep", "infinity"]
    program = Service(lab.node(2).workspace, tmp_path / "sleep.log", command, os.environ)
    program.start()
    status = Path(f"/proc/{program.pid}/status")
    wait_until(lambda: "Name:\tsleep" in status.read_text(), "the signal to be blocked")
    nothing_pending = "SigPnd:\t" + "0" * 16
    program.thaw()
    assert nothing_pending in status.read_text()
    program.freeze()
    program.thaw()
    assert nothing_pending not in status.read_text()


def test_replies_need_a_waiting_request(lab):
    node = lab.node(2)
    with node.sa_client() as client:
        with lab.opensm.frozen():
            send_path_query(client, node, node, timeout=0)
            send_path_query(client, node, node, timeout=SOON)
            assert client.receive().error == errno.ETIMEDOUT
        with lab.sa.duplicate() as duplicate:
            for tid in (0xABCD_0000_0007, 8):
                send_path_query(client, node, node, tid=tid)
                reply = client.receive()
                assert (reply.error, reply.tid & 0xFFFFFFFF) == (0, tid & 0xFFFFFFFF)
                assert reply.tid >> 32 not in (0, 0xABCD)
        assert duplicate.hits == 2


def test_many_nodes_at_once(new_lab):
    lab = new_lab(200)
    clients = {node: node.sa_client() for node in lab.nodes}
    with lab.opensm.frozen():
        for node, client in clients.items():
            for _ in range(3):
                send_path_query(client, node, lab.node(1))
        wait_until(lambda: lab.sa.path_queries() == 600, "the queries")
    for node, client in clients.items():
        with client:
            slids = [PathRecord.from_bytes(client.receive().data[:64]).slid for _ in range(3)]
        assert slids == [node.lid] * 3
    assert (lab.sa.most_outstanding(200), lab.sa.traffic(200).outstanding) == (3, 0)


def test_a_queue_serves_one_query_after_another(lab):
    node, peer = lab.node(2), lab.node(6)
    with lab.sa.queue(0.05) as queue, node.sa_client() as client:
        began = time.monotonic()
        for _ in range(5):
            client.ask_for_path(node.gid, peer.gid, node.port.sm_lid)
        assert all(client.receive().status == 0 for _ in range(5))
        assert time.monotonic() - began >= 5 * 0.05
        assert len(queue.waits) == 5 and min(queue.waits) >= 0.05


def test_faults(lab):
    node, dead, live = lab.node(2), lab.node(5), lab.node(6)
    with lab.sa.drop(node=node, to=[dead]):
        assert ask_path(node, dead, timeout=SOON).error == errno.ETIMEDOUT
        assert ask_path(node, live).error == ask_path(live, dead).error == 0
        assert lab.path(node, dead)
    with lab.sa.drop("reply", limit=1):
        assert ask_path(node, live, timeout=0.2, retries=100).error == 0
    with lab.sa.busy(probability=0.5) as busy:
        statuses = [ask_path(node, live).status for _ in range(40)]
    assert 0 < statuses.count(Status.BUSY) == busy.hits < 40
    with lab.sa.delay(0.2):
        began = time.monotonic()
        assert ask_path(node, live).error == 0
        assert time.monotonic() - began >= 0.2
    with lab.sa.refuse_bulk_queries():
        assert (ask_path(node).status, ask_path(node, live).status) == (Status.NO_RESOURCES, 0)
    with lab.sa.cut_bulk_replies(5.5):
        assert len(ask_path(node).data) == 5.5 * 64


def test_notices_reach_the_one_agent_for_reports(lab):
    node, peer = lab.node(2), lab.node(7)
    with node.sa_client(reports=True) as client:
        with pytest.raises(OSError, match="another agent"):
            node.sa_client(reports=True)
        client.subscribe(64)
        client.subscribe(65)
        for change, trap in [(lab.unlink, 65), (lab.relink, 64)]:
            change(peer)
            report = client.receive()
            assert (report.method, report.data[5]) == (Method.REPORT, trap)
            assert report.data[16:32] == gid_bytes(peer.gid)
            client.send(Method.REPORT_RESP, Attribute.NOTICE, report.data, tid=report.tid)
        wait_until(lambda: lab.sa.count(node, Method.REPORT_RESP) == 2, "the responses")
    node.sa_client(reports=True).close()


def test_leaf_lost_and_back(lab):
    node = lab.node(7)
    with node.events() as events:
        for _ in range(12):  # more traps than OpenSM listens to
            lab.unlink(node.leaf)
            assert (node.port.state, events.take()) == (PortState.DOWN, [Event.PORT_ERR])
            assert [lab.path(2, lost) for lost in lab.nodes_on(node.leaf)] == [None, None]
            assert ask_path(node, node, lid=lab.node(1).lid, timeout=0.01).error == errno.ETIMEDOUT
            lab.relink(node.leaf)
            assert {Event.CLIENT_REREGISTER, Event.PORT_ACTIVE} <= set(events.take())
            assert lab.path(2, node).dlid == node.lid


def test_new_lid_is_silent_elsewhere(lab):
    with lab.node(2).events() as bystander, lab.node(2).sa_client(reports=True) as client:
        client.subscribe(64)
        client.subscribe(65)
        for lid in (1000, 1001):
            lab.change_lid(7, lid)
            assert lab.path(2, 7).dlid == lid
        assert (bystander.take(), lab.sa.count(method=Method.REPORT)) == ([], 0)


def test_new_lid_loses_no_query(lab):
    with lab.node(2).sa_client() as client, ThreadPoolExecutor() as pool:
        change = pool.submit(lambda: [lab.change_lid(7, lid) for lid in range(1000, 1005)])
        while not change.done():
            send_path_query(client, lab.node(2), lab.node(3))
            reply = client.receive()
            assert reply and not reply.error and not reply.status
        change.result()


def test_verbs_programs_see_events_and_aliases(lab):
    node = lab.node(7)
    with node.popen([PROBE, "events"], stdout=subprocess.PIPE) as probe:
        try:
            assert probe.stdout.readline() == "ready\n"
            alias = node.add_alias_guid(0xA11A5)
            assert probe.stdout.readline() == f"GID table change, {node.lid}, {alias}\n"
            assert lab.path(2, alias).dlid == node.lid
            lab.change_lid(node, 1000)
            assert probe.stdout.readline() == f"LID change, 1000, {alias}\n"
            lab.ibsim.command('Unlink "node7"')  # as a person would, without telling the relay
            assert probe.stdout.readline().startswith("port error")
        finally:
            probe.kill()


def test_partitions_qos_and_lmc(new_lab):
    lab = new_lab(qos="", lmc=2)
    node = lab.node(2)
    assert node.port.lmc == 2
    assert {path.slid - node.lid for path in lab.paths(2, 3, numb_path=4)} == {0, 1, 2, 3}
    assert lab.path(2, 3, service_id=0x1234).sl == 0
    lab.set_qos("qos-ulps\ndefault : 0\nany, service-id 0x1234 : 3\nend-qos-ulps")
    assert lab.path(2, 3, service_id=0x1234).sl == 3

    with node.events() as events:
        lab.set_partitions(
            f"Default=0x7fff : ALL=full ;\nBlue=0x12 : ALL=limited, {lab.node(3).guid}=full ;"
        )
        assert events.take() == [Event.PKEY_CHANGE]
    assert node.port.pkeys[:3] == [0xFFFF, 0x0012, 0]
    assert lab.path(2, 3, pkey=0x12) and not lab.path(2, 4, pkey=0x12)


def test_restart_and_failover(lab):
    node = lab.node(2)
    with node.events() as events:
        old_lid = node.lid
        lab.restart_opensm()
        assert (events.take(), node.lid) == ([Event.CLIENT_REREGISTER], old_lid)

        lab.restart_opensm(new_lids=True)
        assert set(events.take()) == {Event.LID_CHANGE, Event.SM_CHANGE, Event.CLIENT_REREGISTER}
        assert lab.path(3, 2).dlid == node.lid != old_lid == lab.node(1).lid

        lab.start_standby(8)
        assert events.take() == []
        lab.fail_over()
        assert set(events.take()) == {Event.SM_CHANGE, Event.CLIENT_REREGISTER}
        assert node.port.sm_lid == lab.node(8).lid
        assert lab.path(2, 3).dlid == lab.node(3).lid


def test_datagrams_honour_groups_and_keys(new_lab):
    lab = new_lab(partitions="Default=0x7fff : ALL=full ;\nBlue=0x12 : ALL=full ;")
    with (
        lab.node(2).ud_peer() as sender,
        lab.node(3).ud_peer() as member,
        lab.node(3).ud_peer() as unattached,
        lab.node(3).ud_peer(pkey=0x12) as blue,
    ):
        mlid = member.join(GROUP)
        lid = lab.node(3).lid
        sender.send(b"wrong Q_Key", lid, member.qpn, qkey=1)
        sender.send(b"wrong P_Key", lid, blue.qpn)
        sender.send(b"to all", mlid, dgid=GROUP)
        sender.send(b"to one", lid, unattached.qpn)
        multicast = member.receive()
        assert (multicast.payload, multicast.sgid) == (b"to all", lab.node(2).gid)
        assert (multicast.slid, multicast.qpn) == (lab.node(2).lid, sender.qpn)
        assert unattached.receive().payload == b"to one"
        assert blue.receive(0) is None

        lab.restart_opensm()
        sender.send(b"to a forgotten group", mlid, dgid=GROUP)
        sender.send(b"to one", lid, member.qpn)
        assert member.receive().payload == b"to one"


@pytest.mark.parametrize("mode", ["unix", "loop"])
def test_stock_librdmacm_resolves_through_two_ibacms(lab, mode):
    ibacm = lab.ibacm(2, {"server_mode": mode}, sandbox=lab.sandbox(2, network=mode == "loop"))
    lab.ibacm(5, addresses=["127.0.9.5"])  # not in the hosts file, so found by multicast
    family, record = ibacm.run([PROBE, "route", "127.0.9.5"]).stdout.split()
    assert (int(family), bytes.fromhex(record)) == (AF_IB, bytes(lab.path(2, 5)))
    server = ["-S", "127.0.0.1"] if mode == "loop" else []
    by_name = ibacm.run(["ib_acme", "-f", "n", "-s", "node2", "-d", "node6", *server])
    assert f"dlid: {lab.node(6).lid}\n" in by_name.stdout


def test_a_killed_lab_leaves_nothing():
    script = (
        "from lab.rig import Lab; lab = Lab(); lab.opensm.freeze();"
        "print(lab.folder, lab.opensm.pid, lab.ibsim.pid, flush=True); input()"
    )
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=pipe, stdout=pipe, env=env
    ) as owner:
        folder, *pids = owner.stdout.readline().decode().split()
        # A zombie, which some containers never reap, has no executable.
        remains = [Path(folder)] + [Path(f"/proc/{pid}/exe") for pid in pids]
        assert all(path.exists() for path in remains)
        owner.kill()
    wait_until(lambda: not any(path.exists() for path in remains), "the lab to vanish")
