# SPDX-License-Identifier: MIT
"""dpkg upgrades the released packages in the guest, under systemd and beside running jobs."""

import json
import platform
import re
import sysconfig
from dataclasses import replace
from itertools import groupby

import pytest

from guest.rig import DEFAULT, REPOSITORY, Fabric, Guest, PathRecord, wait_until
from guest.rig.cache import cached
from install.building import build_packages, run, version
from lab.rig import PathRecord as WireRecord

RELEASE, COMMIT = "0.1.0", "6526044"
YAML, HOSTS = "/etc/rdma/ibresolved.yaml", "/etc/rdma/hosts.data"
TIMER = "ibresolved-metrics.timer"
SETTINGS = f"""\
# The site's own words
addresses:
  hosts_file: {HOSTS}
paths.max_age: 1h # longer than the test, so that no path expires
# An emulated SA can be slow.
sa.timeout: 15s
server.timeout: 15s
"""
# A lookup waits while the daemon restarts, and an emulated restart takes seconds.
PATIENT = {"IBRESOLVE_TIMEOUT_MS": 60_000}


@pytest.fixture(scope="module")
def released():
    def build(folder):
        quickly = {"DEB_BUILD_OPTIONS": "noopt noautodbgsym", "DEB_CXXFLAGS_APPEND": "-g0"}
        build_packages(folder, COMMIT, **quickly)

    return cached(
        f"packages-{COMMIT}-{platform.freedesktop_os_release()['VERSION_CODENAME']}", build
    )


@pytest.fixture(scope="module")
def booted(released, tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("job")
    run("dpkg", "--extract", *released.glob("libibresolve1_*.deb"), tmp_path)
    (library,) = tmp_path.rglob("libibresolve.so.1")
    source, headers = REPOSITORY / "tests/install/long_job.c", f"tests/released/{RELEASE}"
    run("cc", f"-I{REPOSITORY / headers}", "-o", tmp_path / "job", source, library, "-lrdmacm")

    guest = Guest(systemd=True)
    try:
        fabric = Fabric(guest)
        fabric.reset()
        guest.put("/usr/local/bin/long-job", (tmp_path / "job").read_bytes(), 0o755)
        guest.put(HOSTS, f"listed {fabric.peer_port.gid}\n")
        # A container's image may forbid packages to start services, and the guest has our /usr.
        guest.run("rm -f /usr/sbin/policy-rc.d && mkdir /var/lib/dpkg")
        yield fabric
    finally:
        guest.close()


@pytest.fixture
def fabric(booted, released):
    """A node that runs the release. After the first test, that takes the manual's way back."""
    guest = booted.guest
    booted.restore()
    guest.put(YAML, SETTINGS)
    install(guest, released)
    yield booted
    print(*(job.result() for job in guest.kill_jobs()), sep="\n")
    print(guest.run("journalctl -u 'ibresolved*' --cursor-file /run/printed").stdout)
    guest.run("systemctl stop ibresolved.socket ibresolved.service")
    guest.check_kernel()


def install(guest, folder):
    """The guest has the libraries that the packages depend on, but its dpkg does not know that."""
    files = []
    for name in "libibresolve1", "ibresolved":
        (package,) = folder.glob(f"{name}_*.deb")
        files.append(f"/tmp/{package.name}")
        guest.put(files[-1], package.read_bytes())
    return guest.run(["dpkg", "--force-depends", "--install", *files], timeout=300)


def report(guest, *words):
    return json.loads(guest.run(["resolve-cli", "--json", *words], check=False).stdout)


def decode(text):
    wire = WireRecord.from_bytes(bytes.fromhex(text))
    path = PathRecord(**{name: getattr(wire, name) for name in PathRecord.__annotations__})
    codes = {name: getattr(path, name) & 0x3F for name in ("mtu", "rate", "packet_life")}
    return replace(path, **codes)


class LongJob:
    """Runs long_job.c. `answered_by` says where its answers come from when all is well."""

    def __init__(self, guest, way, host, answered_by, env=PATIENT):
        self.job = guest.spawn(["long-job", way, host], env=env)
        self._answered_by = answered_by
        self._since = 0

    def _answers(self):
        lines = re.findall(r"(\w+) (\w+)(\.+)", self.job.output)
        paths = [None if source == "none" else decode(text) for source, text, _ in lines]
        return [(line[0], path) for line, path in zip(lines, paths) for _ in line[2]]

    def wait_for(self, path):
        """Waits for two more answers with this path, because one may have been on its way."""
        before, wanted = len(self._answers()), [(self._answered_by, path)] * 2
        self.job.wait_for(lambda: self._answers()[before:][-2:] == wanted, f"answers with {path}")

    def forget(self):
        self._since = len(self._answers())

    def paths(self):
        """Every answer since forget(), in order and without repeats. None is a refusal."""
        return [path for path, _ in groupby(path for _, path in self._answers()[self._since :])]


def start_jobs(fabric):
    guest, host, path = fabric.guest, DEFAULT.peer.ipv4, fabric.path()
    shim = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/libibresolve-preload.so"
    jobs = {
        "stock over TCP": LongJob(guest, "librdmacm", host, "daemon"),
        "shim": LongJob(guest, "librdmacm", host, "daemon", PATIENT | {"LD_PRELOAD": shim}),
        "library": LongJob(guest, "library", "listed", "table"),
        "library without the table": LongJob(guest, "no-table", "listed", "daemon"),
    }
    wait_for(jobs, path)
    # librdmacm takes the Unix socket only while there is no port file.
    guest.run("rm /run/ibacm.port")
    jobs["stock over Unix"] = LongJob(guest, "librdmacm", host, "daemon")
    wait_for(jobs, path)
    for job in jobs.values():
        job.forget()
    return jobs


def wait_for(jobs, path):
    for job in jobs.values():
        job.wait_for(path)


def test_jobs_live_through_the_upgrade_and_follow_the_fabric_afterwards(fabric, packages):
    guest, before = fabric.guest, fabric.path()
    files = [guest.get(file) for file in (YAML, HOSTS)]
    assert report(guest, "status")["version"] == RELEASE
    guest.run(f"mkdir -p /var/lib/prometheus/node-exporter && systemctl enable --now {TIMER}")
    jobs = start_jobs(fabric)

    install(guest, packages)
    wait_for(jobs, before)
    status = report(guest, "status")
    assert (status["version"], status["healthy"]) == (version(), True)
    assert [guest.get(file) for file in (YAML, HOSTS)] == files
    assert guest.succeeds(["systemctl", "is-active", TIMER])
    # The limit on a snapshot's age is the one excuse, because a busy machine can pass it.
    log = guest.run("journalctl --sync && journalctl -u ibresolved").stdout
    assert re.search(r"restored [1-9]\d* paths|previous run stopped more than", log)
    for name, job in jobs.items():
        # A stock client is left to the kernel until the new daemon knows whether QoS is on.
        assert set(job.paths()) <= ({before, None} if "stock" in name else {before}), name
    for name, file in ("library", "libibresolve.so.1"), ("shim", "libibresolve-preload.so"):
        assert re.search(rf"{file}\S* \(deleted\)", guest.read(f"/proc/{jobs[name].job.pid}/maps"))

    doctor = report(guest, "doctor")
    assert (doctor["system"]["version"], doctor["healthy"]) == (version(), True)
    assert [found for found in doctor["findings"] if found["level"] == "warning"] == []

    jobs["new"] = LongJob(guest, "librdmacm", DEFAULT.peer.ipv4, "daemon")
    wait_for(jobs, before)
    fabric.sm.set_lid(fabric.peer_port, 9)
    fabric.wait_for_ipoib()
    after = fabric.path()
    assert after == replace(before, dlid=9)
    wait_for(jobs, after)
    for name, job in jobs.items():
        assert [path for path, _ in groupby(filter(None, job.paths()))] == [before, after], name


def test_a_bad_file_puts_off_the_restart_and_jobs_that_wait_for_the_sa_survive_it(fabric, packages):
    guest, path = fabric.guest, fabric.path()
    jobs = start_jobs(fabric)
    guest.put(YAML, SETTINGS + "paths.failure_age: soon\n")
    complaints = install(guest, packages).stderr
    assert "ibresolved.yaml:8" in complaints and "was not restarted" in complaints
    wait_for(jobs, path)
    assert report(guest, "status")["version"] == RELEASE

    # The released daemon closes any connection that is still waiting when it exits.
    guest.put(YAML, SETTINGS)
    with fabric.sm.job.frozen():
        guest.run("resolve-cli flush")
        wait_until(
            lambda: report(guest, "status")["requests"]["waiting"] >= len(jobs), "all jobs to wait"
        )
        guest.run("systemctl restart ibresolved")
    wait_for(jobs, path)
    assert report(guest, "status")["version"] == version()
    for name, job in jobs.items():
        assert set(job.paths()) <= {path, None}, name
