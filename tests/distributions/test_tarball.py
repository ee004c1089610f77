# SPDX-License-Identifier: MIT
"""The tarball of `./dev dist`: what it needs of a node, and its main job on old and new systems."""

import re
import subprocess

import pytest
import yaml

from lab.rig import Lab
from lab.rig.paths import BUILD, REPOSITORY

GLIBC = r"ld-linux.*|lib(c|dl|gcc_s|m|pthread|rt)"
ALLOWED = GLIBC + "|lib(ibumad|ibverbs|rdmacm|systemd|ibresolve)"
ALSO_ALLOWED = {"ibresolved-map": "|libcurl"}

# Those of glibc 2.28, GCC 8, systemd 239 and rdma-core 28
NEWEST_VERSIONS = {
    "GLIBC": (2, 28),
    "GCC": (7, 0, 0),
    "LIBSYSTEMD": (239,),
    "IBVERBS": (1, 8),
    "IBUMAD": (1, 1),
    "RDMACM": (1, 2),
}

# The compiler is for the lab's stand-in and for the program that uses the library.
PACKAGES = "gcc libc6-dev libcurl4 libibumad-dev librdmacm-dev libsystemd0 pkg-config xz-utils"

MAIN_JOB = """
export LD_PRELOAD=/standin.so
ibresolved-map keygen >&2
ibresolved &
resolve-cli status --quiet --wait
/main-job 127.1.0.9
LD_PRELOAD=libibresolve-preload.so:$LD_PRELOAD /main-job 127.1.0.9
resolve-cli query --verify node9 >&2
resolve-cli doctor node9 >&2
kill $!
wait $!
"""


@pytest.fixture(scope="module")
def tarball():
    (path,) = BUILD.glob("dist/ibresolved-*.tar.xz")
    return path


def test_it_needs_only_an_old_glibc_rdma_core_and_libsystemd(tarball, tmp_path):
    subprocess.run(["tar", "-xf", tarball, "-C", tmp_path], check=True)
    programs = [*tmp_path.glob("*bin/*"), *tmp_path.glob("lib/*.so")]
    expected = {"ibresolved", "ibresolved-map", "resolve-cli", "libibresolve.so"}
    assert {path.name for path in programs} >= expected
    for path in programs:
        text = subprocess.check_output(["readelf", "--dynamic", "--version-info", path], text=True)
        needed = re.findall(r"\(NEEDED\).*\[(.*?)\.so", text)
        allowed = ALLOWED + ALSO_ALLOWED.get(path.name, "")
        assert needed and not [name for name in needed if not re.fullmatch(allowed, name)], path
        assert set(re.findall(r"PATH\).*\[(.*)\]", text)) <= {"$ORIGIN/../lib"}, path
        for library, version in re.findall(r"Name: ([A-Z]+)_([\d.]+) +Flags", text):
            if library != "IBRESOLVE":
                assert tuple(map(int, version.split("."))) <= NEWEST_VERSIONS[library], path


@pytest.mark.parametrize("version", [11, 13])
def test_main_job(new_root, tarball, version):
    root = new_root(version, PACKAGES)
    root.run(
        f"""
        tar -xf {tarball} -C /usr/local
        ldconfig
        cd {REPOSITORY}/tests
        cc -D_GNU_SOURCE -shared -fPIC -pthread -o /standin.so lab/standin/*.c
        cc -o /main-job install/main_job.c $(pkg-config --cflags --libs ibresolve)
        mkdir -p /etc/rdma
        """,
        shared=[REPOSITORY, tarball.parent],
    )
    with Lab(16) as lab:
        node = lab.node(2)
        settings = {
            "endpoints": [{"device": "ibsim0", "port": 1, "addresses": [node.name, "127.0.0.1"]}],
            "addresses": {"hosts_file": str(lab.hosts_file)},
            "kernel": {"enabled": False},
        }
        root.write("etc/rdma/ibresolved.yaml", yaml.safe_dump(settings))
        adapter = {name: node.env[name] for name in ("IBLAB_RELAY", "IBLAB_NODE")}
        output = root.run(MAIN_JOB, shared=[lab.folder], env=adapter)
        lid = lab.node(9).lid
    assert output == 2 * f"AF_IB, 36-byte header, LID {lid}; library: LID {lid}\n"
