# SPDX-License-Identifier: MIT
"""Events that strike a whole fabric, with a default daemon on every node and with none.

The same programs run both times. OpenSM has its own timeouts, not the lab's. It must survive, log
no more errors than with no daemon, and get only a few more MADs from each node.
"""

import contextlib
import re
from collections import Counter
from dataclasses import dataclass

import pytest

from lab.rig import Attribute, Method, PathRecord, wait_until
from lab.rig.acm import request
from lab.rig.opensm import OWN_TIMEOUTS

pytestmark = pytest.mark.slow

NODES = 160  # five leaves of 32; OpenSM is on the first node
RACK = ("leaf3", "leaf4")

# For an SM that is new to it, a port asks about QoS and joins one group.
REGISTRATIONS = 2
# On a busy machine a reply may be late enough for a probe to go out.
SLACK = 1

# SMPs that time out, as some do on a busy machine. The daemon sends and answers none.
SMP_TIMEOUT = re.compile(r"ERR (5409|5411|3113|3119|3120)")


class Cluster:
    def __init__(self, lab, with_daemons):
        self.lab = lab
        self.with_daemons = with_daemons
        self.nodes = lab.nodes[1:]
        self.daemons = {}
        self.managers = [lab.opensm]

    def boot(self):
        if self.with_daemons:
            self.daemons = {node: self.lab.daemon(node, start=False) for node in self.nodes}
        for daemon in self.daemons.values():
            daemon.start()
        for daemon in self.daemons.values():
            daemon.wait_ready()
        self.settle()

    def settle(self, nodes=None):
        """Wait until the daemons have done all that they do unasked."""
        for node in nodes or self.nodes:
            if node in self.daemons:
                self.daemons[node].wait_for_multicast()

    def launch(self, peers, nodes=None, skip=0):
        """Each node asks for so many of the next ones at once, and asks the SA if it is refused."""
        nodes = nodes or self.nodes
        ports = {node: (node.gid, node.lid) for node in nodes}
        wanted = {n: (nodes * 2)[i + skip + 1 : i + skip + 1 + peers] for i, n in enumerate(nodes)}
        found = {node: [] for node in nodes}
        with contextlib.ExitStack() as stack:
            if self.with_daemons:
                clients = {n: stack.enter_context(self.daemons[n].connect()) for n in nodes}
                for node, client in clients.items():
                    client.send(b"".join(request(dgid=ports[peer][0]) for peer in wanted[node]))
                for node, client in clients.items():
                    found[node] = [path for _ in range(peers) if (path := client.receive().path)]

            agents = {node: stack.enter_context(node.sa_client()) for node in nodes}
            for node, agent in agents.items():
                answered, sm_lid = {path.dgid for path in found[node]}, node.port.sm_lid
                for gid in {ports[peer][0] for peer in wanted[node]} - answered:
                    agent.ask_for_path(ports[node][0], gid, sm_lid)
            for node, agent in agents.items():
                while len(found[node]) < peers:
                    found[node].append(PathRecord.from_bytes(agent.receive().data[:64]))
        for node in nodes:
            assert {(p.dgid, p.dlid) for p in found[node]} == {ports[p] for p in wanted[node]}

    def switch_rack(self, change):
        with self.lab.opensm.frozen():  # so that one sweep finds both switches changed
            for leaf in RACK:
                change(leaf)
        self.lab.opensm.sweep()

    def errors(self):
        lines = (line for sm in self.managers for line in sm.log.splitlines())
        return Counter(
            code[0]
            for line in lines
            if (code := re.search(r"ERR \w{4}", line)) and not SMP_TIMEOUT.search(line)
        )


@dataclass
class Toll:
    mads: int
    errors: Counter


@pytest.fixture
def extra_mads(new_lab):
    """Runs an event with no daemon and with daemons. Returns how many more MADs the SA got."""

    def toll(event, with_daemons, booted):
        lab = new_lab(NODES, leaf_size=32, opensm_options=OWN_TIMEOUTS)
        cluster = Cluster(lab, with_daemons)
        if booted:
            cluster.boot()
            lab.sa.reset_counts()
        event(cluster)
        assert lab.opensm.running
        assert lab.sa.count(method=Method.REPORT) == 0
        return Toll(lab.sa.count(), cluster.errors())

    def compare(event, booted=True):
        bare, ours = (toll(event, with_daemons, booted) for with_daemons in (False, True))
        print(f"MADs: {bare.mads} with no daemon, {ours.mads} with daemons")
        assert not ours.errors - bare.errors
        return ours.mads - bare.mads

    return compare


def test_all_nodes_boot(extra_mads):
    def event(cluster):
        cluster.boot()
        cluster.launch(4)

    assert (
        REGISTRATIONS * (NODES - 1)
        <= extra_mads(event, booted=False)
        <= (REGISTRATIONS + SLACK) * NODES
    )


def test_a_rack_is_lost_and_comes_back(extra_mads):
    def event(cluster):
        lab = cluster.lab
        survivors = [node for node in cluster.nodes if node.leaf not in RACK]
        cluster.switch_rack(lab.unlink)
        assert lab.sa.count() == 0
        cluster.launch(4, survivors)
        cluster.switch_rack(lab.relink)
        cluster.settle()
        cluster.launch(4, skip=4)

    assert extra_mads(event) <= (REGISTRATIONS + SLACK) * 64 + SLACK * NODES


def test_a_failover(extra_mads):
    def event(cluster):
        lab = cluster.lab
        cluster.managers.append(lab.start_standby(NODES))
        cluster.launch(4)
        lab.fail_over()
        if cluster.with_daemons:
            wait_until(
                lambda: lab.sa.count(attribute=Attribute.MC_MEMBER_RECORD) >= len(cluster.nodes),
                "every daemon to join again",
            )
        cluster.settle()
        cluster.launch(4)

    assert extra_mads(event) <= (REGISTRATIONS + SLACK) * NODES


def test_a_flapping_link(extra_mads):
    flaps = 10

    def event(cluster):
        lab, flapping = cluster.lab, cluster.lab.node(77)
        for _ in range(flaps):
            lab.unlink(flapping)
            lab.relink(flapping)
        cluster.settle([flapping])
        assert lab.sa.count() == lab.sa.count(flapping) <= (REGISTRATIONS + SLACK) * flaps
        cluster.launch(4)

    assert extra_mads(event) <= (REGISTRATIONS + SLACK) * flaps + SLACK * NODES


def test_an_overloaded_sa(extra_mads):
    """Together the nodes want six seconds of its time. Waiting gets each of them a table."""
    longest_wait = {}

    def event(cluster):
        with cluster.lab.sa.queue(0.0006) as queue:
            cluster.launch(64)
            longest_wait[cluster.with_daemons] = max(queue.waits)

    assert extra_mads(event) < 0
    assert longest_wait[True] < longest_wait[False]


def test_an_overloaded_sa_without_the_help_of_tables(extra_mads):
    def event(cluster):
        with cluster.lab.sa.queue(0.001):
            cluster.launch(30)

    # Probes, and the queries that were under way when their requests were refused.
    assert extra_mads(event) <= 6 * NODES


def test_a_filtering_sa(extra_mads):
    def event(cluster):
        lab = cluster.lab
        with lab.sa.filtering():
            cluster.launch(40)
            # One that has lost a path query meanwhile, on a busy machine, will try again.
            daemons = cluster.daemons.values()
            wait_until(
                lambda: sum("ignores bulk" in d.log for d in daemons) >= 0.9 * len(daemons),
                "the daemons to give up bulk queries",
            )
            learned = [daemon.node for daemon in daemons if "ignores bulk" in daemon.log]
            cluster.launch(40, skip=40)
            for node in learned:
                assert lab.sa.count(node, attribute=Attribute.LINK_RECORD) == 3

    # Three size queries, and a probe for each to see that the SA is alive.
    assert extra_mads(event) <= (6 + 2 * SLACK) * NODES
