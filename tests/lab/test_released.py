# SPDX-License-Identifier: MIT
"""What was written against a release, or is still running with its library, keeps working."""

import re
import shutil
import subprocess

import pytest

from client.probes import path_of, probe, sockaddr, sockaddr_ib
from lab.rig import BUILD, PathRecord, Unavailable, interface
from lab.rig.cli import ask
from lab.rig.map_site import MapSite
from lab.rig.paths import REPOSITORY

RELEASE, COMMIT = REPOSITORY / "tests/released/0.1.0", "6526044"
IP = "127.1.0.5"


def listed(name):
    return set((RELEASE / f"{name}.txt").read_text().splitlines())


@pytest.mark.parametrize("kind", ["json_fields", "metrics", "flags"])
def test_nothing_that_scripts_read_or_pass_has_gone(lab, kind):
    assert listed(kind) - getattr(interface, kind)(lab.daemon()) == set()


def test_every_setting_is_still_known():
    table = (REPOSITORY / "config/settings.cpp").read_text()
    assert listed("settings") - set(re.findall(r'setting\("([\w.]+)"', table)) == set()


@pytest.mark.slow
def test_a_program_built_with_the_released_header_runs_with_this_library(lab, tmp_path):
    source, libraries = REPOSITORY / "tests/client/library_probe.c", BUILD / "client"
    linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-libresolve"]
    command = ["cc", "-D_GNU_SOURCE", f"-I{RELEASE}", source, "-o", tmp_path / "probe", *linking]
    subprocess.run(command, check=True)
    answer = lab.daemon().run([tmp_path / "probe"], input=f"call=path to={IP}\n").stdout
    assert bytes(lab.path(2, 5)).hex() in answer


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The release's library with its shim inside, built from git, for LD_PRELOAD."""
    folder = tmp_path_factory.mktemp("released")
    git = ["git", "-C", REPOSITORY, "archive", "-o", folder / "source.tar", COMMIT]
    if not shutil.which("git") or subprocess.run([*git, "client", "proto"]).returncode:
        raise Unavailable(f"the released library is built from commit {COMMIT}")
    subprocess.run(["tar", "-xf", "source.tar"], cwd=folder, check=True)
    sources = [folder / "client/shim.cpp", *folder.glob("client/lib/*.cpp")]
    options = "-std=c++20 -shared -fPIC -fno-exceptions -Iproto -Iclient/lib -Iclient/include"
    command = ["g++", *options.split(), *sources, "-lrdmacm", "-libverbs", "-o", "released.so"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "released.so"


def preloading(library, daemon):
    return {"LD_PRELOAD": f"{library}:{daemon.env['LD_PRELOAD']}"}


@pytest.mark.slow
@pytest.mark.parametrize("qos", [None, ""], ids=["plain", "qos"])
def test_the_released_library_is_answered_and_its_table_holds_only_what_is_exact(
    new_lab, released, qos
):
    lab = new_lab(qos=qos)
    daemon = lab.daemon(2, sandbox=True)
    daemon.wait_for_qos()
    route_only = dict(call="resolve_route", source=sockaddr("127.0.0.1"), destination=sockaddr(IP))
    old = preloading(released, daemon)
    with probe(daemon, "library", env=old) as library, probe(daemon, "library") as current:
        answers = [library(call="path", to=IP, source="127.0.0.1") for _ in range(2)]
        assert current(call="path", to=IP, source="127.0.0.1")["from_table"]
    paths = [PathRecord.from_bytes(bytes.fromhex(answer["path"])) for answer in answers]
    assert paths == [lab.path(2, 5)] * 2
    assert [answer["from_table"] for answer in answers] == [False, qos is None]

    hasty = old | {"IBRESOLVE_TIMEOUT_MS": "50"}
    with daemon.frozen(), probe(daemon, "addrinfo", env=hasty) as shim:
        assert path_of(shim(**route_only)) == (lab.path(2, 5) if qos is None else None)


@pytest.mark.slow
def test_the_released_library_takes_the_fabric_maps_answers_like_any_other(lab, released):
    daemon = MapSite(lab).daemon(2, fetch=False, sandbox=True)
    daemon.wait_for_log("using the fabric map of")
    daemon.wait_for_qos()
    with probe(daemon, "library", env=preloading(released, daemon)) as library:
        answers = [library(call="path", to=IP, source="127.0.0.1") for _ in range(2)]
    assert [answer["path"] for answer in answers] == [bytes(lab.path(2, 5)).hex()] * 2
    assert [answer["from_table"] for answer in answers] == [False, True]
    assert ask(daemon, "status")["ports"][0]["map"]["hits"] == 1


@pytest.mark.slow
def test_the_released_shim_in_a_container_gets_no_source_address(lab, released):
    daemon = lab.daemon(2, sandbox=True)
    assert ask(daemon, "query", IP)["results"][0]["source"]
    with probe(daemon.in_new_network(), "addrinfo", env=preloading(released, daemon)) as shim:
        (entry,) = shim(node=IP, service=7471)["entries"]
    assert (entry["source"], path_of(entry)) == (None, lab.path(2, 5))


@pytest.mark.slow
@pytest.mark.parametrize(
    "partitions, first",
    [
        ("Default=0x7fff : ALL=full;", 0xFFFF),
        ("Default=0x7fff : ALL=limited, SELF=full;\nred=0xc,indx0 : ALL=full;", 0x800C),
    ],
    ids=["default", "own"],
)
def test_the_released_shim_keeps_its_first_partition_where_the_sa_prefers_another(
    new_lab, released, partitions, first
):
    lab = new_lab(partitions=f"{partitions}\nblue=0xb : ALL=full;")
    daemon = lab.daemon(2, sandbox=True)
    assert lab.path(2, 5).pkey == 0x800B
    source, destination = (sockaddr_ib(lab.node(number).gid) for number in (2, 5))
    with probe(daemon, "addrinfo", env=preloading(released, daemon)) as shim:
        route = dict(call="resolve_route", source=source, destination=destination)
        assert daemon.wait_until(lambda: path_of(shim(**route)), "a route").pkey == first
