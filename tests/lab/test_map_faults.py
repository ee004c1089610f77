# SPDX-License-Identifier: MIT
"""Bad files and failing servers each end in the behaviour without a map, with one message."""

import os
import shutil
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from lab.map_support import at_once, published, put, put_map, signed, using_the_map
from lab.rig import Lab, MapSite, wait_until
from lab.rig.lease import Lease
from lab.rig.web_server import WebServer

HOUR = 3_600_000


@dataclass
class Copy:
    """A copy of a published folder, for a test to spoil."""

    site: MapSite
    folder: Path
    lease: Lease

    @property
    def lease_file(self):
        return self.folder / "current.lease"

    @property
    def map_file(self):
        return self.folder / self.lease.map_name

    def sign(self, **changes):
        changes = {"agreed_at": int(time.time() * 1000)} | changes
        put(self.lease_file, signed(self.lease, self.site.key_file, **changes))

    def sign_map(self, data):
        self.sign(map_hash=put_map(self.folder, data))

    def forge(self):
        (self.folder / "key").write_text("11" * 32)
        put(self.lease_file, signed(self.lease, self.folder / "key"))


def edit(file, change):
    put(file, change(file.read_bytes()))


def flip_a_bit(data):
    return data[:40] + bytes([data[40] ^ 1]) + data[41:]


# What spoils a copy; what the fetcher says of it, if anything; what a daemon says that reads it.
SPOILED = {
    "forged": (Copy.forge, "its signature is wrong", None),
    "damaged lease": (lambda c: edit(c.lease_file, flip_a_bit), "its signature is wrong", None),
    "cut lease": (lambda c: edit(c.lease_file, lambda d: d[:50]), "it is cut short", None),
    "web page": (lambda c: put(c.lease_file, b"<html>Log in</html>"), "it is not a lease", None),
    "later format": (
        lambda c: edit(c.lease_file, lambda d: d[:11] + b"\2" + d[12:]),
        "it has format 2",
        None,
    ),
    "oversized lease": (
        lambda c: edit(c.lease_file, lambda d: d + bytes(9000)),
        "it is larger than 8192 bytes",
        "File too large",
    ),
    "damaged map": (lambda c: edit(c.map_file, flip_a_bit), "its hash is not the one", None),
    "cut map": (lambda c: edit(c.map_file, lambda d: d[:-9]), "its hash is not the one", None),
    "missing map": (lambda c: c.map_file.unlink(), "it is missing", None),
    "oversized map": (
        lambda c: put(c.map_file, bytes(17 << 20)),
        "it is larger than 16777216 bytes",
        "File too large",
    ),
    "signed rubbish": (lambda c: c.sign_map(c.map_file.read_bytes()[:-9]), None, "cut short"),
    "replayed": (
        lambda c: c.sign(agreed_at=c.lease.agreed_at - HOUR),
        "the lease has lapsed",
        "s old when it was first read",
    ),
    "from the future": (
        lambda c: c.sign(agreed_at=c.lease.agreed_at + HOUR),
        None,
        "this node's clock or the publisher's is wrong",
    ),
    "another SM": (lambda c: c.sign(sm_lid=77), None, "the lease is from the SM at LID 77"),
    "another prefix": (lambda c: c.sign(subnet_prefix=0xFEC << 52), None, "not this port's"),
}


@pytest.fixture(scope="module")
def site():
    with Lab() as lab:
        site = published(lab)
        site.publisher.freeze()
        yield site


@pytest.fixture
def copy(site):
    folder = site.lab.node(1).workspace.new_folder("copy")
    shutil.copytree(site.publisher.folder, folder, dirs_exist_ok=True)
    copy = Copy(site, folder, site.publisher.lease)
    copy.sign()
    return copy


@pytest.fixture
def server(copy):
    server = WebServer(copy.site.lab.node(1).workspace, copy.folder)
    server.start()
    yield server
    server.kill()


@pytest.fixture
def fetching(site):
    """Starts a daemon and its fetcher with these URLs."""
    started = []

    def start(*urls):
        daemon = site.daemon(config={"map": {"urls": list(urls)}})
        started.extend([daemon, site.fetchers[daemon]])
        return started[-2:]

    yield start
    for service in started:
        service.kill()


def assert_asks_the_sa(daemon, lab):
    with daemon.connect() as client:
        assert at_once(client, "node5") is None
        assert client.path("node5") == lab.path(2, 5)


def wait_for_polls(server, count):
    wanted = server.requests(".lease") + count
    wait_until(lambda: server.requests(".lease") >= wanted, "more polls")


@pytest.mark.parametrize("fault", SPOILED)
def test_a_bad_file_on_the_server(site, copy, server, fetching, fault):
    spoil, fetcher_says, daemon_says = SPOILED[fault]
    spoil(copy)
    daemon, fetcher = fetching(server.url)
    speaker, message = (fetcher, fetcher_says) if fetcher_says else (daemon, daemon_says)
    speaker.wait_for_log(message)
    wait_for_polls(server, 2)
    assert_asks_the_sa(daemon, site.lab)
    assert speaker.log.count(message) == 1
    assert (daemon.log + fetcher.log).count("warning") <= 1


@pytest.mark.parametrize("fault", SPOILED)
def test_the_daemon_does_not_trust_its_folder(site, copy, fault):
    spoil, fetcher_says, daemon_says = SPOILED[fault]
    spoil(copy)
    with site.daemon(config={"map": {"folder": str(copy.folder)}}, fetch=False) as daemon:
        daemon.wait_for_log(daemon_says or fetcher_says)
        assert_asks_the_sa(daemon, site.lab)
        assert daemon.log.count("not using the fabric map") == 1

        shutil.copy(site.publisher.folder / copy.lease.map_name, copy.folder)
        copy.sign()
        daemon.wait_for_log("using the fabric map of")


def test_the_map_of_another_subnet(site, copy, new_lab):
    lab = new_lab(12)
    settings = {"public_keys": [site.public_key], "folder": str(copy.folder)}
    daemon = lab.daemon(12, {"map": settings})
    daemon.wait_for_log("so they are of other subnets")
    with daemon.connect() as client:
        assert client.path("node5") == lab.path(12, 5)


def test_an_older_lease_does_not_replace_a_newer_one(site, copy, server, fetching):
    daemon, fetcher = fetching(server.url)
    daemon.wait_for_log("using the fabric map of")
    (installed,) = fetcher.folder.glob("*.lease")
    newest = installed.read_bytes()
    copy.sign(agreed_at=copy.lease.agreed_at - 1)
    wait_for_polls(server, 2)
    assert installed.read_bytes() == newest


def test_a_bad_map_is_downloaded_less_and_less_often(copy, server, fetching):
    good = copy.map_file.read_bytes()
    edit(copy.map_file, flip_a_bit)
    started = time.monotonic()
    daemon, _ = fetching(server.url)
    wait_for_polls(server, 20)
    # The rests are at least 25, 50, 100, 200 and 400 ms, and then half a second each.
    assert server.requests(".map") <= 6 + 2 * (time.monotonic() - started)
    put(copy.map_file, good)
    daemon.wait_for_log("using the fabric map of")


def test_a_map_that_is_damaged_on_the_node_is_downloaded_again(copy, server, fetching):
    daemon, fetcher = fetching(server.url)
    daemon.wait_for_log("using the fabric map of")
    installed = fetcher.folder / copy.lease.map_name
    edit(installed, flip_a_bit)
    fetcher.wait_until(
        lambda: copy.sign() or installed.read_bytes() == copy.map_file.read_bytes(), "the repair"
    )
    assert server.requests(".map") == 2


def test_a_second_url_is_a_spare_until_the_first_fails(site, copy, server, fetching):
    spare = WebServer(site.lab.node(1).workspace, copy.folder)
    spare.start()
    with spare.frozen():
        daemon, fetcher = fetching(server.url, spare.url)
        daemon.wait_for_log("using the fabric map of")
    server.kill()
    fetcher.wait_until(
        lambda: copy.sign() or f"{spare.url}/: following the SM" in fetcher.log, "the spare"
    )
    assert spare.requests(".map") == 0
    spare.kill()


def test_a_slow_download_is_not_started_again_from_another_url(site, copy, server, fetching):
    slow = site.lab.node(1).workspace.new_folder("slow")
    shutil.copy(copy.lease_file, slow)
    os.mkfifo(slow / copy.lease.map_name)
    server.freeze()
    daemon, _ = fetching(f"file://{slow}", server.url)
    with (slow / copy.lease.map_name).open("wb"):  # this waits for the fetcher to open it
        server.thaw()
        wait_for_polls(server, 3)
        assert server.requests(".map") == 0
        (slow / copy.lease.map_name).unlink()  # or else a second try would hang
    daemon.wait_for_log("using the fabric map of")


def test_a_shared_file_system(copy, fetching):
    daemon, _ = fetching(f"file://{copy.folder}")
    daemon.wait_for_log("using the fabric map of")


def test_a_password_in_a_url_is_not_logged(server, fetching):
    _, fetcher = fetching(
        server.url.replace("//", "//site:hunter2@"), "http://a:hunter2@127.0.0.1:1"
    )
    fetcher.wait_for_log(f"{server.url}/: following the SM")
    fetcher.wait_for_log("http://127.0.0.1:1/: cannot use the lease")
    assert "hunter2" not in fetcher.log


def test_a_reload_turns_the_map_on_and_off(site, server, fetching):
    daemon, fetcher = fetching()
    fetcher.wait_for_log("nothing to fetch")
    daemon.reload({"map": {"urls": [server.url]}})
    fetcher.signal(signal.SIGHUP)
    daemon.wait_for_log("using the fabric map of")

    daemon.reload({"map": {"public_keys": None}})
    assert_asks_the_sa(daemon, site.lab)
    fetcher.signal(signal.SIGHUP)
    fetcher.wait_for_log("not reloaded: map.urls is set, but map.public_keys is not")


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["dead publisher", "stalled server", "dead fetcher"])
def test_the_lease_lapses(lab, fault):
    site = MapSite(lab, ["--lease", "2s"])
    daemon = using_the_map(site)
    fetcher = site.fetchers[daemon]
    victim = {"dead publisher": site.publisher, "dead fetcher": fetcher}.get(fault)
    with daemon.connect() as client:
        victim.kill() if victim else site.publisher.server.freeze()
        lab.change_lid(5, 90)
        wait_until(lambda: client.path("node5").dlid == 90, "the SA's answer")
        daemon.wait_for_log("the lease has lapsed")
        assert lab.sa.path_queries(2) == 1

        if victim:
            victim.start()
        else:
            fetcher.wait_for_log("the server has stalled")
            site.publisher.server.thaw()
        with lab.sa.drop(node=2):
            wait_until(lambda: at_once(client, "node6"), "the map to be in use again")
