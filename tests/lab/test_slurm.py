# SPDX-License-Identifier: MIT
"""contrib/slurm-prolog under Debian's Slurm, on three hosts with eight rails."""

import contextlib
import json

import pytest

from lab.rig import Attribute, RailSite, wait_until
from lab.rig.cli import ask
from lab.rig.paths import REPOSITORY
from lab.rig.slurm import Slurm

pytestmark = pytest.mark.slow

HOSTS, RAILS = (1, 2, 3), range(8)
EACH_RAIL = " ".join(f"-ib{rail}" for rail in RAILS)
# Each task's first act is to note what its node has cached.
TASK = ["sh", "-c", '/usr/local/bin/resolve-cli --json cache >"$SLURMD_NODENAME.json"']


class Cluster:
    def __init__(self, new_lab):
        self.site = RailSite(new_lab, subnets=2)
        self.prolog = self.site.labs[0].folder / "slurm-prolog"
        self.install_prolog()
        self.slurm = Slurm(self.site, self.prolog)

    def install_prolog(self, suffix=None):
        text = (REPOSITORY / "contrib/slurm-prolog").read_text()
        self.prolog.write_text(text.replace("\nsuffix=\n", f"\nsuffix={suffix or ''}\n"))
        self.prolog.chmod(0o755)

    def srun(self, folder, hosts, task=TASK):
        done = self.slurm.run(["srun", f"--chdir={folder}", f"--nodelist={hosts}", *task])
        self.assert_no_node_is_drained()
        return done.stdout

    def assert_no_node_is_drained(self):
        wait_until(lambda: not self.slurm.run(["squeue", "--noheader"]).stdout, "the job to end")
        assert self.slurm.node_states() == {"idle"}

    def paths(self, source, destinations=HOSTS, rails=RAILS):
        """The GIDs at the ends of each path to a peer."""
        own, peers = self.site.host(source), [self.site.host(n) for n in destinations]
        return {
            (own.adapters[rail].gid, peer.adapters[rail].gid)
            for peer in peers
            for rail in rails
            if peer is not own
        }

    def to_peers(self, host, cache):
        own = {adapter.gid for adapter in self.site.host(host).adapters}
        paths = (entry["path"] for entry in cache["paths"])
        return {(path["sgid"], path["dgid"]) for path in paths if path["dgid"] not in own}

    def found_by_task(self, folder, host):
        return self.to_peers(host, json.loads((folder / f"host{host}.json").read_text()))

    def cached_by(self, daemon):
        return self.to_peers(daemon.node.number, ask(daemon, "cache"))


@pytest.fixture(scope="module")
def cluster(new_module_lab):
    return Cluster(new_module_lab)


@pytest.fixture
def daemons(cluster):
    """New ones, by host. The SA is slow, so a task that did not wait would find nothing cached."""
    for sandbox in cluster.slurm.sandboxes.values():
        (sandbox.run_dir / "ibresolved/snapshot").unlink(missing_ok=True)
    with contextlib.ExitStack() as stack:
        for lab in cluster.site.subnets:
            stack.enter_context(lab.sa.delay(0.2, attribute=Attribute.PATH_RECORD))
        yield {
            host: stack.enter_context(cluster.site.daemon(host, sandbox=sandbox))
            for host, sandbox in cluster.slurm.sandboxes.items()
        }


def test_the_prolog_as_shipped_warms_the_jobs_nodes_and_no_others(cluster, daemons, tmp_path):
    cluster.install_prolog()
    cluster.srun(tmp_path, "host[1,3]")
    for host in (1, 3):
        assert cluster.found_by_task(tmp_path, host) == cluster.paths(host, (1, 3))
    assert ask(daemons[2], "cache")["paths"] == []


@pytest.mark.parametrize(
    "suffix, rails", [("-ib3", [3]), (f'"{EACH_RAIL}"', RAILS), ("-ib[2-5]", [2, 3, 4, 5])]
)
def test_suffixes_choose_the_rails(cluster, daemons, tmp_path, suffix, rails):
    cluster.install_prolog(suffix)
    cluster.srun(tmp_path, "host[1-3]")
    for host in HOSTS:
        assert cluster.found_by_task(tmp_path, host) == cluster.paths(host, rails=rails)


def test_a_batch_job_finds_its_paths(cluster, daemons, tmp_path):
    cluster.install_prolog(f'"{EACH_RAIL}"')
    script = f"#!/bin/sh\nsrun sh -c '{TASK[-1]}'\n"
    cluster.slurm.run(["sbatch", "--nodes=3", f"--chdir={tmp_path}"], input=script)
    cluster.assert_no_node_is_drained()
    for host in HOSTS:
        assert cluster.found_by_task(tmp_path, host) == cluster.paths(host)


def test_a_job_on_one_node_asks_nothing(cluster, daemons, tmp_path):
    cluster.install_prolog("-ib0")
    assert cluster.srun(tmp_path, "host2", ["hostname"]) == "host2\n"
    with daemons[2].connect() as client:
        assert client.counters()["resolve"] == 0


def test_a_stopped_or_hung_daemon_costs_only_its_own_paths(cluster, daemons, tmp_path):
    cluster.install_prolog(f'"{EACH_RAIL}"')
    daemons[1].stop()
    with daemons[2].frozen():
        ran_on = cluster.srun(tmp_path, "host[1-3]", ["hostname"]).split()
    assert sorted(ran_on) == ["host1", "host2", "host3"]
    assert cluster.cached_by(daemons[3]) == cluster.paths(3)


def test_an_unknown_host_or_suffix_costs_only_its_own_paths(cluster, daemons, tmp_path):
    cluster.install_prolog('"-nowhere -ib1"')
    names = cluster.site.etc_hosts.read_text()
    daemons[2].stop()  # or it would answer for its name by multicast
    cluster.site.etc_hosts.write_text(names.replace("host2-ib1", ""))
    try:
        cluster.srun(tmp_path, "host[1-3]", ["true"])
    finally:
        cluster.site.etc_hosts.write_text(names)
    for host in (1, 3):
        assert cluster.cached_by(daemons[host]) == cluster.paths(host, (1, 3), [1])


def test_a_subnet_without_an_sa_costs_only_its_own_rails(cluster, daemons, tmp_path):
    cluster.install_prolog(f'"{EACH_RAIL}"')
    with cluster.site.subnets[0].sa.drop():
        cluster.srun(tmp_path, "host[1-3]")
    for host in HOSTS:
        assert cluster.found_by_task(tmp_path, host) == cluster.paths(host, rails=RAILS[1::2])
