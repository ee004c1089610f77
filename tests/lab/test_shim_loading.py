# SPDX-License-Identifier: MIT
"""The shim with programs that have no librdmacm, a late one, or one that binds its own calls."""

import re
import subprocess

import pytest

from client.probes import path_of, probe, sockaddr
from client.self_bound import link_as_ubuntu_does, patch_to_bind_itself
from lab.rig import BUILD
from lab.rig.cli import status_now
from lab.rig.paths import SHIM

PLUGIN = BUILD / "tests/client/libaddrinfo-plugin.so"
ROUTE = dict(call="resolve_route", source=sockaddr("127.0.0.1"), destination=sockaddr("127.1.0.5"))


def test_a_program_without_rdma_gets_no_other_library_descriptor_or_thread(shared_lab, sanitized):
    def look(shim):
        script = "cat /proc/$$/maps; ls /proc/$$/fd; grep -E '^(Threads|Sig[IC])' /proc/$$/status"
        lines = shared_lab.node(2).run(["sh", "-c", script], env={"LD_PRELOAD": ""}, shim=shim)
        mapping = r"^\w+-\w+ (\S+ +){4}"
        return set(re.sub(mapping, "", lines.stdout, flags=re.MULTILINE).splitlines())

    added = look(shim=True) - look(shim=False)
    if sanitized:  # their runtimes come with the shim
        added = {line for line in added if re.search("/lib(ib|rdma)", line)}
    assert added == {str(SHIM)}


def test_it_finds_a_librdmacm_that_came_with_a_plugin(lab):
    daemon = lab.daemon(2, sandbox=True)
    with probe(daemon, "plugin", PLUGIN, shim=True) as ask:
        # Stock librdmacm would put the AF_IB entry first.
        entries = ask(node="127.1.0.5", service=7471, family=2)["entries"]
        assert [entry["family"] for entry in entries] == [2, 27]
        assert path_of(entries[0]) == lab.path(2, 5)
        with daemon.frozen():
            assert ask(**ROUTE | {"destination": sockaddr("127.1.0.6")})["asked_kernel"]


@pytest.mark.parametrize("first_call", [ROUTE, dict(node="127.1.0.5")], ids=["route", "addrinfo"])
def test_a_self_bound_librdmacm_never_connects_so_no_daemon_can_hang_or_kill_it(lab, first_call):
    daemon = lab.daemon(2, sandbox=True)
    env = link_as_ubuntu_does(lab.folder / "ubuntu")
    with probe(daemon, "addrinfo", env=env) as stock:
        stock(**ROUTE)
        assert status_now(daemon)["clients"]["connected"] == 1, "without the shim it does"

    with probe(daemon, "addrinfo", env=env | {"IBRESOLVE_TIMEOUT_MS": "200"}, shim=True) as shim:
        with daemon.frozen():
            shim(**first_call)
            assert shim(**ROUTE)["asked_kernel"]
        entries = daemon.wait_until(lambda: shim(node="127.1.0.5")["entries"][1:], "a route")
        assert path_of(entries[0]) == lab.path(2, 5)
        daemon.kill()
        assert all(shim(**ROUTE)["asked_kernel"] for _ in range(3))


@pytest.mark.parametrize("shim, connections", [(False, 1), (True, 0)], ids=["stock", "shim"])
def test_nor_does_it_connect_for_an_rsocket(lab, shim, connections):
    daemon = lab.daemon(2, sandbox=True)
    env = patch_to_bind_itself(lab.folder / "ubuntu")
    with probe(daemon, "addrinfo", env=env, shim=shim) as ask:
        ask(call="rsocket")
        assert status_now(daemon)["clients"]["connected"] == connections


def compile_library(path, source, *options):
    command = ["cc", "-O2", "-shared", "-fPIC", "-o", path, "-x", "c", "-", "-x", "none", *options]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def test_a_library_that_is_preloaded_after_it_is_still_called(shared_lab, tmp_path):
    # With a call into libc it has a table of versions, as a real tracer does.
    source = "int getpid(void); int rsocket(void) { return getpid() > 0 ? 4242 : 0; }"
    tracer = compile_library(tmp_path / "tracer.so", source)
    node = shared_lab.node(2)
    env = {"LD_PRELOAD": f"{tracer}:{node.env['LD_PRELOAD']}"}
    with probe(node, "addrinfo", env=env, shim=True) as ask:
        assert ask(call="rsocket") == {"socket": 4242}


def test_a_plugins_tail_call_reaches_its_own_renamed_librdmacm(shared_lab, tmp_path):
    (tmp_path / "map").write_text("RDMACM_1.0 { *; };")
    script = f"-Wl,--version-script={tmp_path}/map"
    own = compile_library(
        tmp_path / "librdmacm-1a2b.so", "int rsocket(int domain) { return 42; }", script
    )
    source = "int rsocket(int); int run_plugin(void) { return rsocket(0); }"
    command = [
        BUILD / "tests/client/plugin-probe",
        compile_library(tmp_path / "plugin.so", source, own),
    ]
    assert shared_lab.node(2).run(command, shim=True, check=False).returncode == 42
