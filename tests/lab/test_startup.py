# SPDX-License-Identifier: MIT
"""Starting and stopping: flags, files in the runtime folder, and socket activation."""

import fcntl
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from lab.rig import AcmStatus, wait_until
from lab.rig.acm import AcmClient
from lab.rig.paths import DAEMON

PUBLIC_FILES = {"ibacm.port", "ibacm-tcp.port", "ibacm.sock", "ibacm-unix.sock"}
EX_USAGE, EX_CONFIG = 64, 78


def ibresolved(*arguments):
    """With no lab, and none of this machine's own files."""
    no_files = ["--config", os.devnull, "-O", os.devnull, "-A", os.devnull]
    return [DAEMON, *no_files, *map(str, arguments)]


def run(*arguments):
    return subprocess.run(ibresolved(*arguments), capture_output=True, text=True, timeout=60)


def public_files(folder):
    return {path.name for path in folder.glob("ibacm*")}


def test_it_serves_with_no_configuration_and_no_device(tmp_path):
    command = ibresolved("--systemd", "--runtime-dir", tmp_path / "run", "--port", 0)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            port_file = tmp_path / "run/ibacm.port"
            wait_until(port_file.exists, "the port file")
            for where in (int(port_file.read_text()), tmp_path / "run/ibacm.sock"):
                with AcmClient(where) as client:
                    assert client.resolve("192.0.2.1", "192.0.2.2").status == AcmStatus.ESRCADDR
        finally:
            daemon.terminate()
    assert daemon.returncode == 0


def test_its_files_exist_only_while_it_serves(lab):
    daemon = lab.daemon()
    assert public_files(daemon.runtime_dir) == PUBLIC_FILES
    assert (daemon.runtime_dir / "ibacm-tcp.port").read_text() == f"{daemon.port}\n"
    for name in "ibacm.sock", "ibacm-unix.sock":
        assert (daemon.runtime_dir / name).stat().st_mode & 0o777 == 0o666
    assert daemon.stop() == 0
    assert public_files(daemon.runtime_dir) == set()


def test_it_listens_on_loopback_only(lab):
    daemon = lab.daemon()
    sockets = Path(f"/proc/{daemon.pid}/net/tcp").read_text()
    for name in "ibacm.port", "ibacm-tcp.port":
        port = int((daemon.runtime_dir / name).read_text())
        assert f" 0100007F:{port:04X} 00000000:0000 0A" in sockets


def test_a_crash_leaves_nothing_in_the_way(lab):
    daemon = lab.daemon()
    daemon.kill()
    daemon.configure({"server": {"tcp": False}})
    daemon.start()
    daemon.wait_for_log("is listening")
    assert public_files(daemon.runtime_dir) == {"ibacm.sock", "ibacm-unix.sock"}
    assert daemon.connect().path("node5") == lab.path(2, 5)


def test_a_second_instance_refuses_and_harms_nothing(lab):
    first = lab.daemon()
    second = run("--runtime-dir", first.runtime_dir, "--port", 0)
    assert second.returncode == 1
    assert f"already running: process {first.pid}" in second.stderr
    assert public_files(first.runtime_dir) == PUBLIC_FILES
    assert first.connect().path("node5") == lab.path(2, 5)


def test_it_does_not_take_the_socket_of_a_running_ibacm(lab):
    ibacm = lab.ibacm(2)
    ours = run("--runtime-dir", ibacm.runtime_dir, "--port", 0)
    assert ours.returncode == 1
    assert "stop ibacm.service" in ours.stderr
    assert ibacm.connect().path("node5", "node2") == lab.path(2, 5)


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run("--runtime-dir", tmp_path, "--port", port)
    assert result.returncode == 1
    assert f"127.0.0.1 port {port}: Address already in use" in result.stderr
    assert public_files(tmp_path) == set()


@pytest.mark.parametrize("check", [[], ["--check-config"]], ids=["start", "check"])
def test_a_bad_setting_stops_it_with_file_and_line(tmp_path, check):
    config = tmp_path / "bad.yaml"
    config.write_text("paths:\n  max_age: 10m\n  service_id: sometimes\n")
    result = run("--config", config, "--runtime-dir", tmp_path / "run", *check)
    assert result.returncode == EX_CONFIG
    assert f"{config}:3" in result.stderr and "always" in result.stderr
    assert not (tmp_path / "run").exists()


def test_check_config_reads_the_hosts_file(tmp_path):
    config = tmp_path / "good.yaml"
    config.write_text("addresses.hosts_file: hosts\n")
    assert run("--config", config, "--check-config").returncode == EX_CONFIG
    (tmp_path / "hosts").write_text("node1 fe80::1\nnode2 nonsense\n")
    result = run("--config", config, "--check-config")
    assert result.returncode == 0
    assert f"{tmp_path}/hosts:2" in result.stderr


def test_a_missing_hosts_file_is_only_a_warning_at_start(lab):
    daemon = lab.daemon(config={"addresses": {"hosts_file": "/nonexistent/hosts"}})
    assert daemon.connect().path(dgid=lab.node(5).gid) == lab.path(2, 5)
    daemon.wait_for_log("/nonexistent/hosts")


@pytest.mark.parametrize(
    "arguments, text",
    [
        (["--port", "65536"], "0 to 65535"),
        (["--log-level", "loud\x1b"], r"'loud\x1b' is not a log level"),
        (["--frobnicate"], "--help"),
        (["stray"], "'stray' is not an option"),
    ],
)
def test_a_bad_flag_says_what_is_allowed(arguments, text):
    result = run(*arguments)
    assert result.returncode == EX_USAGE
    assert text in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["--check"],
        ["--conf", os.devnull, "--sys", "--check-config"],
        ["-O", "/", f"-DPO{os.devnull}", "--check-config"],
        ["--port=1", "--port=2", "--check-config", "--"],
        ["--config=", "--check-config", "-c", os.devnull],
    ],
    ids=["abbreviated", "abbreviated with a value", "clustered", "repeated", "empty value"],
)
def test_flags_may_be_spelt_in_every_way_that_getopt_allows(arguments):
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (0, "The configuration is valid.\n")


def test_a_utf16_file_names_a_path_with_any_characters(tmp_path):
    name = "my\u00a0hosts-\U00020bb7"
    (tmp_path / name).write_text("node1 fe80::1\n", encoding="utf-16")
    config = tmp_path / "wide.yaml"
    config.write_text(f'addresses.hosts_file:\u00a0"{name}"\r\n', encoding="utf-16")
    result = run("--config", config, "--check-config")
    assert (result.returncode, result.stderr) == (0, "")


def test_an_absurd_yaml_file_is_refused_under_a_memory_cap(tmp_path, sanitized):
    levels = [f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(60)]
    (tmp_path / "bomb.yaml").write_text("\n".join(["a0: &a0 [x, x]", *levels]))
    cap = [] if sanitized else ["prlimit", f"--as={128 << 20}"]
    for file, reason in (tmp_path / "bomb.yaml", "too many values"), ("/dev/zero", "/dev/zero"):
        command = [*cap, *ibresolved("--check-config", "--config", file)]
        refused = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert refused.returncode == EX_CONFIG and reason in refused.stderr


@pytest.mark.slow
def test_a_hosts_file_that_hangs_does_not_keep_it_from_serving(lab):
    """A lease makes open() wait, as a dead file server does."""
    handler = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with (lab.folder / "hanging").open("w") as file:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        daemon = lab.daemon(config={"addresses": {"hosts_file": file.name}})
        assert daemon.connect().path(dgid=lab.node(5).gid) == lab.path(2, 5)
    signal.signal(signal.SIGIO, handler)
    daemon.wait_for_log("hanging: not read within")


def test_help_and_version():
    assert "--check-config" in run("--help").stdout
    assert run("--version").stdout.startswith("ibresolved 0.")


def test_detaching_returns_once_it_serves(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("server.pid_file: pid\nlog.file: log\n")
    arguments = ["-D", "--config", config, "--runtime-dir", tmp_path, "--port", 0]
    assert run(*arguments).returncode == 0
    pid = int((tmp_path / "pid").read_text())
    try:
        with AcmClient(tmp_path / "ibacm.sock") as client:
            assert client.counters()["resolve"] == 0
        assert "is listening" in (tmp_path / "log").read_text()
        second = run(*arguments)
        assert second.returncode == 1 and f"process {pid}" in second.stderr
    finally:
        os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not (tmp_path / "pid").exists(), "the daemon to exit")


def test_socket_activation_and_readiness(lab):
    path = lab.folder / "activated.sock"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(lab.folder / "notify"))
        manager.settimeout(60)
        with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
            activate = f'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&{listener.fileno()}'
            daemon = lab.daemon(
                wrapper=["bash", "-c", activate, "bash"],
                env={"NOTIFY_SOCKET": manager.getsockname()},
                start=False,
            )
            with AcmClient(path) as early:
                daemon.start(pass_fds=[listener.fileno()])
                assert early.path("node5") == lab.path(2, 5)
        assert b"STATUS=ibsim0:1 active" in iter(lambda: manager.recv(4096), b"READY=1")
    assert not daemon.socket_path.exists()


def test_it_runs_under_plain_ibsim_run(lab):
    """ibsim's own preload has no verbs, no bulk replies, no timeouts and no real descriptors."""
    env = {"IBSIM_SOCKNAME": lab.ibsim.socket_name, "SIM_HOST": lab.node(2).ibsim_name}
    daemon = lab.daemon(wrapper=["env", "-u", "LD_PRELOAD", "ibsim-run"], env=env)
    daemon.wait_for_log(f"active, GID {lab.node(2).gid}, LID {lab.node(2).lid}")
    assert daemon.stop() == 0
    assert daemon.log.count("no verbs") == 1
