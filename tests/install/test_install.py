# SPDX-License-Identifier: MIT
"""What users get: the Debian packages and `meson install`, each from a clone of what is committed.

Both are installed for real, into an overlay of this machine's root that ends with the test.
"""

import os
import re
import shutil
import subprocess

import pytest

from install.building import run, version
from lab.rig.paths import BUILD, REPOSITORY

OVERLAY = """
mount -t tmpfs overlay "$1"
for folder in etc usr var; do
    mkdir "$1/$folder" "$1/$folder.work"
    layers="lowerdir=/$folder,upperdir=$1/$folder,workdir=$1/$folder.work"
    mount -t overlay -o "$layers" none /$folder
done
mount -t tmpfs none /run  # so that no maintainer script finds this machine's systemd
echo ready
exec sleep infinity
"""

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="installing needs root")


@pytest.fixture
def clone(tmp_path):
    run("git", "clone", REPOSITORY, tmp_path / "source")
    return tmp_path / "source"


@pytest.fixture
def machine(tmp_path):
    """Runs a shell command where the installation is."""
    (tmp_path / "overlay").mkdir()
    command = ["unshare", "--mount", "sh", "-ec", OVERLAY, "overlay", tmp_path / "overlay"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as holder:
        try:
            assert holder.stdout.readline() == "ready\n"
            enter = ["nsenter", f"--target={holder.pid}", "--mount", f"--wd={tmp_path}"]
            yield lambda script: run(*enter, "sh", "-ec", script)
        finally:
            holder.kill()


def check_installation(machine, prefix, folder):
    libdir = machine("pkg-config --variable=libdir ibresolve").strip()
    assert libdir.startswith(prefix + "/lib")

    # The lab, with the installed daemon in place of the built one.
    (folder / "programs/daemon").mkdir(parents=True)
    (folder / "programs/daemon/ibresolved").symlink_to(f"{prefix}/sbin/ibresolved")
    (folder / "programs/tests").symlink_to(BUILD / "tests")
    lab = f"IBRESOLVED_BUILD=programs {REPOSITORY}/tests/lab/run --private-run"

    source = REPOSITORY / "tests/install/main_job.c"
    machine(f"cc -Wall -Werror -o main-job {source} $(pkg-config --cflags --libs ibresolve)")
    sas = machine(f"{lab} saquery PR --sgid fe80::10:3 --dgid fe80::10:11")
    lid = int(re.search(r"dlid\.+(\d+)", sas)[1])
    expected = f"AF_IB, 36-byte header, LID {lid}; library: LID {lid}\n"
    shim = f"LD_PRELOAD={libdir}/libibresolve-preload.so:$LD_PRELOAD"
    assert machine(f"{lab} ./main-job 127.1.0.9") == expected
    assert machine(f"{lab} sh -c '{shim} ./main-job 127.1.0.9'") == expected
    assert "fe80::10:11" in machine(f"{lab} {prefix}/bin/resolve-cli query node9")

    assert machine(f"{prefix}/sbin/ibresolved-map keygen").startswith("ed25519:")
    machine(f"id ibresolved-map; ls {prefix}/share/doc/ibresolved/examples/nginx-map.conf")

    units = f"{prefix}/lib/systemd/system/ibresolved*"
    assert machine(f"systemd-analyze verify --man=no {units} 2>&1") == ""
    for unit, limit in ("fetch", 20), ("publish", 25):
        file = f"{prefix}/lib/systemd/system/ibresolved-map-{unit}.service"
        machine(f"systemd-analyze security --offline=true --threshold={limit} {file}")


def test_debian_packages(packages, machine, tmp_path):
    def package(name):
        return next(packages.glob(f"{name}_*.deb"))

    names = sorted(path.name.split("_")[0] for path in packages.glob("*.deb"))
    assert [name for name in names if "dbgsym" not in name] == [
        "ibresolved",
        "ibresolved-map",
        "libibresolve-dev",
        "libibresolve1",
    ]
    run("lintian", "--allow-root", "--fail-on", "error", *packages.glob("*.changes"))
    for page in ("man1/resolve-cli.1", "man5/ibresolved.yaml.5", "man8/ibresolved.8"):
        assert page in run("dpkg", "--contents", package("ibresolved"))
    assert "man8/ibresolved-map.8" in run("dpkg", "--contents", package("ibresolved-map"))
    assert not re.search("curl|ibresolved-map", run("dpkg", "-f", package("ibresolved"), "Depends"))
    # An SM host need not run the daemon, and installing it would start it.
    assert "ibresolved" not in run("dpkg", "-f", package("ibresolved-map"), "Depends", "Recommends")

    machine(f"dpkg --install {packages}/*.deb")
    enabled = machine("cd /etc/systemd/system; ls -d */ibresolved-map*")
    assert enabled == "ibresolved.service.wants/ibresolved-map-fetch.service\n"
    check_installation(machine, "/usr", tmp_path)
    machine(f"dpkg --purge {' '.join(names)}; ! ls /usr/sbin/ibresolved")


def test_meson_install(clone, machine, tmp_path):
    # A unity build takes half the time. `./dev test compilers` looks for what it would hide.
    unity = ["--unity=on", "--unity-size=100"]
    options = ["-Dtests=false", "-Dwerror=true", "--buildtype=plain", *unity]
    run("meson", "setup", "build", *options, cwd=clone)
    run("meson", "compile", "-C", "build", cwd=clone)
    machine(f"meson install -C {clone}/build; ldconfig; systemd-sysusers; rm -rf {clone}")
    check_installation(machine, "/usr/local", tmp_path)


def test_completion_and_the_man_page_know_every_command_and_option_of_the_map_tool():
    program = BUILD / "map/ibresolved-map"
    man_page = (REPOSITORY / "man/ibresolved-map.8.scd").read_text()

    def complete(*words):
        script = 'source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ibresolved_map; '
        script += 'echo "${COMPREPLY[@]}"'
        file = REPOSITORY / "completion/ibresolved-map"
        return set(run("bash", "-c", script, "-", file, program, *words).split())

    commands = complete("")
    assert commands == {"fetch", "keygen", "publish", "show", "verify"}
    for command in commands:
        options = set(re.findall(r"--[\w-]+", run(program, command, "--help")))
        assert complete(command, "--") == options
        assert [word for word in (command, *options) if f"*{word}*" not in man_page] == []


@pytest.mark.parametrize("check, output", [("true", "restarted"), ("false", "")])
def test_the_rpm_restarts_the_daemon_only_if_its_configuration_is_good(tmp_path, check, output):
    (tmp_path / "ibresolved").symlink_to(shutil.which(check))
    macros = [f"_sbindir {tmp_path}", "systemd_postun_with_restart() echo restarted"]
    query = ["rpmspec", "-q", "--qf", "%{name}:%{postun}\n\n", *(f"-D{each}" for each in macros)]
    scriptlets = run(*query, REPOSITORY / "rpm/ibresolved.spec")
    script = scriptlets.split("ibresolved:")[1].split("\n\n")[0]
    upgrade = subprocess.run(["sh", "-ec", script, "postun", "1"], capture_output=True, text=True)
    assert (upgrade.returncode, upgrade.stdout.strip()) == (0, output)
    assert ("was not restarted" in upgrade.stderr) == (check == "false")


def test_every_version_number_agrees():
    spec = REPOSITORY / "rpm/ibresolved.spec"
    assert run("rpmspec", "-q", "--srpm", "--qf", "%{version}", spec) == version()
    assert run("dpkg-parsechangelog", "-S", "Version", cwd=REPOSITORY).strip() == version()
    manual = (REPOSITORY / "docs/install.md").read_text()
    assert set(re.findall(r"ibresolved-(\d+\.\d+\.\d+)", manual)) == {version()}
