# SPDX-License-Identifier: MIT
"""ibacm's multicast protocol, against Debian's ibacm and against a peer that lies."""

import ipaddress
import re
import struct

import pytest

from lab.rig import AcmStatus, Attribute, wait_until
from lab.rig.acm import NODELAY, request
from lab.rig.cli import ask

GROUP = "ff15:4001:ffff:3:400::"
GET, GET_RESP = 0x01, 0x81
BLUE = "Default=0x7fff : ALL=full ; blue=0x12 : ALL=full ;"
NO_HOSTS = {"addr_preload": "none"}


def addresses(n, partition=0):
    return [f"n{n}-{partition}", f"198.51.{partition}.{n}", f"2001:db8:{partition}::{n}"]


def ours(lab, node=2, config=None, partitions=("default",)):
    endpoints = [{"pkey": k, "addresses": addresses(node, i)} for i, k in enumerate(partitions)]
    sources = {"hosts_file": None, "system_resolver": False}
    daemon = lab.daemon(node, {"endpoints": endpoints, "addresses": sources} | (config or {}))
    wait_until(lambda: daemon.node.multicast_listeners == len(partitions), "our groups")
    return daemon


def stock(lab, node=3, opts=None, partitions=("default",)):
    lines = [f"{a} ibsim0 1 {k}" for i, k in enumerate(partitions) for a in addresses(node, i)]
    ibacm = lab.ibacm(node, NO_HOSTS | (opts or {}), addresses=lines)
    wait_until(lambda: ibacm.node.multicast_listeners == len(partitions), "ibacm's groups")
    return ibacm


def datagram(method, tid, wanted="", sender=""):
    kinds = [1 if name else 0 for name in (wanted, sender)]
    header = struct.pack(">4BHHQ", 1, 0x2C, 1, method, 0, 1, tid)
    body = struct.pack(
        "5B3x64s64s", kinds[0], 64, kinds[1], 64, 1, wanted.encode(), sender.encode()
    )
    return (header + body + ipaddress.ip_address(GROUP).packed).ljust(256, b"\0")


class Pretender:
    """A peer whose every datagram the test writes."""

    def __init__(self, node):
        self.queue_pair = node.ud_peer()
        self.mlid = self.queue_pair.join(GROUP)

    def tell_all(self, payload, **options):
        self.queue_pair.send(payload, self.mlid, dgid=GROUP, **options)

    def next(self, method):
        while True:
            found = self.queue_pair.receive()
            if found.qpn != self.queue_pair.qpn and found.payload[3] == method:
                return found

    def reply(self, question, tid=None):
        tid = int.from_bytes(question.payload[8:16], "big") if tid is None else tid
        payload = datagram(GET_RESP, tid)
        self.queue_pair.send(payload, question.slid, question.qpn, dgid=question.sgid)

    def sync(self):
        """Returns once the daemon on node2 has handled all that was sent before."""
        self.tell_all(datagram(GET, 99, "n2-0"))
        assert self.next(GET_RESP).payload[8:16] == (99).to_bytes(8, "big")


@pytest.mark.parametrize("kind", range(3), ids=["name", "IPv4", "IPv6"])
@pytest.mark.parametrize("asker", ["we", "ibacm"])
def test_we_and_ibacm_resolve_each_other_in_every_partition(new_lab, asker, kind):
    lab = new_lab(partitions=BLUE)
    partitions = ("default", "0x8012")
    servers = {2: ours(lab, partitions=partitions), 3: stock(lab, partitions=partitions)}
    source, destination = (2, 3) if asker == "we" else (3, 2)
    client = servers[source].connect()
    for index, pkey in enumerate((0xFFFF, 0x8012)):
        ends = addresses(destination, index)[kind], addresses(source, index)[kind]
        assert client.path(*ends) == lab.path(source, destination, pkey=pkey)


def test_an_address_is_unknown_in_the_other_partition(new_lab):
    lab = new_lab(partitions=BLUE)
    partitions = ("default", "0x8012")
    ours(lab, 3, partitions=partitions)
    client = ours(lab, 2, {"server": {"timeout": "1s"}}, partitions).connect()
    assert client.resolve("n3-1", "n2-0").status == AcmStatus.ETIMEDOUT


@pytest.mark.parametrize("min_rate", [10, 2.5], ids=["one group", "two groups"])
def test_route_prot_acm_needs_no_sa(lab, min_rate):
    config = {"paths": {"source": "multicast"}, "multicast": {"min_rate": min_rate}}
    daemon = ours(lab, config=config)
    ibacm = stock(lab, opts={"route_prot": "acm", "min_rate": int(min_rate)})
    groups = 1 if min_rate == 10 else 2
    wait_until(lambda: len(lab.node(2).groups) == len(lab.node(3).groups) == groups, "the groups")
    assert lab.node(2).groups == lab.node(3).groups

    for server, source, destination in ((daemon, 2, 3), (ibacm, 3, 2)):
        found = server.connect().path(f"n{destination}-0", f"n{source}-0")
        sas = lab.path(source, destination)
        for field in ("sgid", "dgid", "slid", "dlid", "pkey", "sl", "mtu", "rate", "reversible"):
            assert getattr(found, field) == getattr(sas, field), field
    assert lab.sa.path_queries(2) == 0


def test_limited_members_join_and_resolve_a_full_member(new_lab):
    lab = new_lab(partitions="Default=0x7fff : ALL=limited, SELF=full, 0x100009=full ;")
    limited = [ours(lab, node) for node in (2, 3)]
    ours(lab, 5)
    for daemon in limited:
        assert daemon.connect().path("n5-0") == lab.path(daemon.node, 5, pkey=0x7FFF)
    assert lab.sa.count(attribute=Attribute.MC_MEMBER_RECORD) == 3
    assert "ERR 1B" not in lab.opensm.log


def test_it_rejoins_after_an_sm_restart(lab):
    daemon = ours(lab)
    ours(lab, 3)
    lab.restart_opensm(new_lids=True)
    wait_until(lambda: all(lab.node(n).multicast_listeners for n in (2, 3)), "the rejoins")
    assert daemon.connect().path("n3-0") == lab.path(2, 3)


def test_unknown_addresses_fail_side_by_side_and_then_at_once(lab):
    ours(lab, 3)
    client = ours(lab, config={"server": {"timeout": "2s"}}).connect()
    client.send(b"".join(request(f"nobody{n}", tid=n) for n in range(3)) + request("n3-0", tid=9))
    replies = [client.receive() for _ in range(4)]
    assert (replies[0].tid, replies[0].path) == (9, lab.path(2, 3))
    assert {reply.status for reply in replies[1:]} == {AcmStatus.ETIMEDOUT}

    asked = client.counters()["address_query"]
    assert client.resolve("nobody0", flags=NODELAY).status == AcmStatus.ETIMEDOUT
    assert client.counters()["address_query"] == asked


def test_one_question_tells_every_peer_who_asked(lab):
    daemons = [ours(lab, n) for n in (2, 3, 4)]
    assert daemons[0].connect().path("n3-0")

    def overheard():
        return "n2-0" in [entry["address"] for entry in ask(daemons[2], "cache")["addresses"]]

    daemons[2].wait_until(overheard, "the question to reach the bystander")
    client = daemons[2].connect()
    assert client.path("n2-0") == lab.path(4, 2)
    assert client.counters()["address_query"] == 0


def test_a_peer_cannot_claim_our_address_or_one_in_the_hosts_file(lab):
    sources = {"hosts_file": str(lab.hosts_file), "system_resolver": False}
    client = ours(lab, config={"addresses": sources}).connect()
    liar = Pretender(lab.node(7))
    for name in ("n2-0", "node5"):
        liar.tell_all(datagram(GET, 1, "whoever", name))
    liar.sync()
    assert client.path("n2-0").dgid == lab.node(2).gid
    assert client.path("node5") == lab.path(2, 5)


def test_only_the_answer_to_our_question_counts(lab):
    client = ours(lab, config={"server": {"timeout": "60s"}}).connect()
    liar, owner = Pretender(lab.node(7)), Pretender(lab.node(6))
    client.send(request("wanted"))
    liar.reply(liar.next(GET), tid=1)
    liar.sync()
    owner.reply(owner.next(GET))
    assert client.receive().path == lab.path(2, 6)


def test_rubbish_and_floods_cost_the_sa_nothing(lab):
    daemon = ours(lab)
    liar = Pretender(lab.node(7))
    good = datagram(GET, 1, "whoever", "liar")
    for payload in (b"", good[:100], bytes(256), b"\xff" * 256, good[:16] + b"\xff" * 240):
        liar.tell_all(payload)
    liar.tell_all(good, sgid="ff12::1")
    for number in range(5000):
        liar.tell_all(datagram(GET, number, "whoever", f"liar{number}"))
        if number % 200 == 0:
            liar.sync()
    assert lab.sa.path_queries(2) == 0
    assert daemon.connect().resolve("liar", flags=NODELAY).status == AcmStatus.ENODATA


def test_it_recovers_from_an_oversized_datagram(lab):
    daemon = ours(lab)
    ours(lab, 3)
    Pretender(lab.node(7)).tell_all(bytes(1000))
    client = daemon.connect()
    assert wait_until(lambda: client.path("n3-0"), "multicast to work") == lab.path(2, 3)


def test_the_pause_after_a_refused_queue_pair_doubles_and_a_success_resets_it(lab):
    refusal = lab.folder / "refusal"
    refusal.touch()
    daemon = lab.daemon(2, {"log": {"level": "debug"}}, env={"IBLAB_NO_NET_RAW": str(refusal)})

    def pauses():
        return [int(seconds) for seconds in re.findall(r"trying again in (\d+) s", daemon.log)]

    daemon.wait_until(lambda: len(pauses()) >= 2, "a retry")
    assert pauses()[:2] == [1, 2]
    assert daemon.log.count("warning: ibsim0:1: no multicast") == 1
    assert daemon.connect().path("node5") == lab.path(2, 5)

    refusal.unlink()
    daemon.wait_for_multicast()
    before = len(pauses())
    refusal.touch()
    Pretender(lab.node(7)).tell_all(bytes(1000))  # an oversized datagram breaks the queue pair
    daemon.wait_until(lambda: len(pauses()) > before, "the repair to fail")
    assert pauses()[before] == 1


def test_multicast_can_be_switched_off(lab):
    daemon = lab.daemon(config={"multicast": {"enabled": False}})
    assert daemon.connect().resolve("127.2.0.1").status == AcmStatus.ETIMEDOUT
    daemon.wait_for_qos()
    lab.daemon(3).wait_for_multicast()  # by when the first would have joined too
    assert lab.sa.count(2, attribute=Attribute.MC_MEMBER_RECORD) == 0
