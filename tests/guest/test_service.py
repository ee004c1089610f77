# SPDX-License-Identifier: MIT
"""The hardened units, from a `meson install` tree, under real systemd."""

import json
import re
import signal

import pytest

from guest.rig import DEFAULT, SECOND, addrinfo, ask, counters, probe, start_ibacm
from guest.rig import own_addresses, wait_until
from guest.rig.ibresolved import first_answer

YAML = "/etc/rdma/ibresolved.yaml"
DROP_IN = "/etc/systemd/system/ibresolved.service.d/test.conf"
UNITS = "ibresolved.service ibresolved.socket ibacm.service ibacm.socket"
NAMES = "/run/ibacm.port", "/run/ibacm.sock", "/run/ibacm-tcp.port"


@pytest.fixture
def fabric(systemd_fabric, installed_guest):
    guest = installed_guest
    yield systemd_fabric
    guest.kill_jobs()
    guest.run(f"systemctl stop {UNITS}; systemctl reset-failed; rm -rf /etc/rdma")
    if guest.exists(DROP_IN):
        guest.run(f"rm {DROP_IN} && systemctl daemon-reload")


def show(guest, name, unit="ibresolved.service"):
    return guest.run(["systemctl", "show", "--value", "-p", name, unit]).stdout.strip()


def journal(guest):
    """The entries of the service's present run."""
    match = f"_SYSTEMD_INVOCATION_ID={show(guest, 'InvocationID')}"
    guest.run("journalctl --sync")
    lines = guest.run(["journalctl", "-o", "json", match]).stdout.splitlines()
    return [json.loads(line) for line in lines]


def start_loop(guest, pause_us=50_000):
    hosts = [word for network in (DEFAULT, SECOND) for word in (network.peer.ipv4, network.pkey)]
    client = guest.spawn([probe("loop-probe"), pause_us, *hosts])
    wait_for_answers(client)
    return client


def wait_for_answers(client, marks="."):
    """Waits for four lookups in a row that each end in one of the marks."""
    before = len(client.output)
    client.wait_for(lambda: re.search(f"[{marks}]{{4}}", client.output[before:]), "more answers")


def start_unix_and_tcp_clients(guest, **options):
    """librdmacm takes the socket only while there is no port file."""
    guest.run("systemctl start ibresolved")
    port = guest.read("/run/ibacm.port")
    over_tcp = start_loop(guest, **options)
    guest.run("rm /run/ibacm.port")
    over_unix = start_loop(guest, **options)
    assert re.findall(r"pid=(\d+)", guest.run(f"ss -Htnp dport {port}").stdout) == [
        str(over_tcp.pid)
    ]
    return over_unix, over_tcp


def crash(guest, fate=signal.SIGKILL):
    """Returns once systemd has started the daemon again."""
    old = show(guest, "MainPID")
    guest.run(f"kill -{fate} {old}")
    wait_until(lambda: show(guest, "MainPID") not in (old, "0"), "a new process")
    wait_until(lambda: show(guest, "SubState") == "running", "the restart")


def wait_for_stored_clients(guest, count):
    others = 3  # the busy marks, and librdmacm's two listeners
    wait_until(lambda: show(guest, "NFileDescriptorStore") == str(count + others), "the store")


def test_the_hardened_unit_serves_clients_the_kernel_and_multicast(fabric):
    guest = fabric.guest
    guest.put("/etc/hosts", f"127.0.0.1 localhost\n{SECOND.peer.ipv4} far-storage\n")
    guest.put("/home/admin/hosts.data", f"listed {fabric.peer_port.gid}\n")
    guest.put(YAML, "addresses.hosts_file: /home/admin/hosts.data\n")
    fabric.forget_peers()
    guest.run("systemctl start ibresolved")
    assert first_answer(guest, SECOND.peer.ipv6).paths == [fabric.path(SECOND.pkey)]
    assert ask(guest, "far-storage") == fabric.path(SECOND.pkey)
    assert ask(guest, "listed") == fabric.path()

    before = counters(guest)
    guest.wait_until(["ping", "-c1", "-W1", DEFAULT.peer.ipv4])
    assert counters(guest).route_cache > before.route_cache

    start_ibacm(fabric.peer, fabric.peer_port, ["far"])
    assert ask(fabric.peer, "node", "far") == fabric.peer_port.saquery(fabric.port)
    assert ask(guest, "far") == fabric.path()

    assert show(guest, "StatusText") == "softib0:1 active; softib1:1 active"
    entries = journal(guest)
    assert {entry["PRIORITY"] for entry in entries} == {"6"}, entries
    assert {entry.get("IB_PORT") for entry in entries} >= {"softib0:1", "softib1:1"}


def test_the_sandbox_and_its_score(fabric):
    guest = fabric.guest
    verdict = guest.run("systemd-analyze security --no-pager ibresolved").stdout
    print(verdict)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", verdict)[1]) <= 2.5

    guest.run("systemctl start ibresolved")
    process = f"/proc/{show(guest, 'MainPID')}"
    assert re.search(r"CapEff:\s+0+3000\n", guest.read(f"{process}/status"))
    assert int(re.search(r"open files +(\d+)", guest.read(f"{process}/limits"))[1]) > 16384
    for folder in "/etc", "/var/lib", "/run/systemd/system":
        assert not guest.succeeds(["test", "-w", f"{process}/root{folder}"]), folder
    assert guest.succeeds(["test", "-w", f"{process}/root/run"])


def test_the_driver_stack_can_be_restarted_in_the_documented_order(fabric):
    guest = fabric.guest
    guest.run("systemctl start ibresolved")
    fabric.sm.stop()
    assert "in use" in guest.run("rmmod ib_umad 2>&1", check=False).stdout
    guest.run("systemctl stop ibresolved.socket ibresolved.service && rmmod ib_umad")
    guest.run("modprobe ib_umad")
    fabric.reset()
    guest.run("systemctl start ibresolved")
    assert first_answer(guest, DEFAULT.peer.ipv4).paths == [fabric.path()]


def test_adapters_that_come_later_are_served_and_the_status_line_follows(fabric):
    guest = fabric.guest
    fabric.remove_adapters()
    # As on a machine without rdma-core's udev rules, where nothing has loaded umad
    guest.run("rmmod ib_umad && rm -f /usr/lib/systemd/system/rdma-hw.target")
    guest.run("systemctl daemon-reload && systemctl start ibresolved")
    assert show(guest, "StatusText") == "no InfiniBand port"
    fabric.reset()
    assert first_answer(guest, DEFAULT.peer.ipv4).paths == [fabric.path()]
    fabric.unplug()
    wait_until(lambda: "softib0:1 not active" in show(guest, "StatusText"), "the status line")
    fabric.plug()
    fabric.wait_for_ipoib()


def test_a_restart_loses_no_client_and_no_cache(fabric):
    guest = fabric.guest
    clients = start_unix_and_tcp_clients(guest)
    for _ in range(2):
        old = show(guest, "MainPID")
        guest.run("systemctl restart ibresolved")
        assert show(guest, "MainPID") != old
        for client in clients:
            wait_for_answers(client)
        assert counters(guest).route_query == 0
        wait_for_stored_clients(guest, len(clients))
    for client in clients:
        client.kill()
    wait_for_stored_clients(guest, 0)


def test_a_restart_that_moves_one_listener_to_the_others_port_loses_no_client(fabric):
    guest = fabric.guest
    clients = start_unix_and_tcp_clients(guest)
    for port in 6126, 6125:
        guest.put(YAML, f"server.port: {port}\n")
        guest.run("systemctl restart ibresolved")
        ports = [int(guest.read(f"/run/{name}.port")) for name in ("ibacm-tcp", "ibacm")]
        assert ports == [port, port + 1]
        for client in clients:
            wait_for_answers(client)


@pytest.mark.parametrize("fate", [signal.SIGTERM, signal.SIGSTOP], ids=["terminated", "hung"])
def test_idle_clients_are_served_again_after_a_crash_or_a_kill(fabric, fate):
    guest = fabric.guest
    guest.put(DROP_IN, "[Service]\nWatchdogSec=10s\nLimitCORE=0\n")
    guest.run("systemctl daemon-reload")
    over_unix, over_tcp = start_unix_and_tcp_clients(guest)
    for cause in fate, signal.SIGKILL:
        with over_unix.frozen(), over_tcp.frozen():
            wait_for_stored_clients(guest, 2)
            guest.run("resolve-cli status")  # by now it has answered all that they sent
            if cause == signal.SIGSTOP:
                fed = show(guest, "WatchdogTimestampMonotonic")
                wait_until(
                    lambda: show(guest, "WatchdogTimestampMonotonic") != fed, "a sign of life"
                )
            crash(guest, cause)
        for client in over_unix, over_tcp:
            wait_for_answers(client)
    assert first_answer(guest, DEFAULT.peer.ipv4).paths == [fabric.path()]


def test_a_client_whose_request_dies_with_the_daemon_goes_on_without_routes(fabric):
    guest = fabric.guest
    # So that it waits for the frozen SA, and nobody else asks
    guest.put(
        YAML,
        "{librdmacm.strict: false, server.timeout: 60s, sa.timeout: 60s, kernel.enabled: false}",
    )
    guest.run("systemctl start ibresolved")
    client = start_loop(guest)
    with client.frozen():
        guest.run("resolve-cli status")
        before = counters(guest, None).route_query
        fabric.sm.job.signal(signal.SIGSTOP)
        guest.run("resolve-cli flush")
    try:
        wait_until(lambda: counters(guest, None).route_query > before, "its query")
        crash(guest)
    finally:
        fabric.sm.job.signal(signal.SIGCONT)
    # A reply can no longer be sent, so no later run may try.
    for _ in range(2):
        wait_for_answers(client, "-")
        first_answer(guest, DEFAULT.peer.ipv4)
        guest.run("systemctl restart ibresolved")
    wait_for_answers(client, "-")


def test_busy_clients_neither_die_nor_hang_nor_get_a_wrong_reply_through_crashes(fabric):
    guest = fabric.guest
    for _ in range(2):
        clients = start_unix_and_tcp_clients(guest, pause_us=0)
        wait_for_stored_clients(guest, 2)
        crash(guest)
        for client in clients:
            wait_for_answers(client, ".-")
            client.kill()


def test_after_a_crash_new_programs_find_no_daemon_and_a_failed_start_frees_the_old(fabric):
    guest = fabric.guest
    guest.put(DROP_IN, "[Service]\nRestartSec=1h\n")
    guest.run("systemctl daemon-reload")
    clients = start_unix_and_tcp_clients(guest)
    guest.run("systemctl kill -s KILL ibresolved")
    wait_until(lambda: show(guest, "SubState") == "auto-restart", "a restart to be planned")
    assert not any(map(guest.exists, NAMES))
    assert addrinfo(guest, DEFAULT.peer.ipv4).route == fabric.path()

    guest.put(YAML, "paths.max_age: soon\n")
    assert not guest.succeeds("systemctl restart ibresolved")
    for client in clients:
        assert client.wait(check=False).status == -signal.SIGPIPE


def test_reload_takes_a_good_file_and_reports_a_bad_one(fabric):
    guest = fabric.guest
    guest.run("systemctl start ibresolved")
    client, pid = start_loop(guest), show(guest, "MainPID")
    guest.put(YAML, "endpoints: [{device: softib0, port: 1, pkey: default, addresses: [alias]}]\n")
    guest.run("systemctl reload ibresolved")
    wait_until(lambda: "alias" in own_addresses(guest), "the new name")

    guest.put(YAML, "paths.max_age: soon\n")
    assert not guest.succeeds("systemctl reload ibresolved")
    assert any("ibresolved.yaml:1" in entry["MESSAGE"] for entry in journal(guest))
    assert ask(guest, "alias").dgid == fabric.port.gid
    assert (show(guest, "MainPID"), show(guest, "ActiveState")) == (pid, "active")
    wait_for_answers(client)


def test_a_bad_file_is_not_retried_and_leaves_no_client_waiting(fabric):
    guest = fabric.guest
    guest.put(YAML, "paths.max_age: soon\n")
    guest.run("systemctl start ibresolved.socket")
    assert not guest.succeeds(["resolve-cli", "query", DEFAULT.peer.ipv4])
    state = [show(guest, name) for name in ("ActiveState", "ExecMainStatus", "NRestarts")]
    assert state == ["failed", "78", "0"]

    guest.run(["rm", YAML])
    assert ask(guest, DEFAULT.peer.ipv4) == fabric.path()


def test_the_timer_writes_metrics_into_another_users_folder(fabric):
    guest = fabric.guest
    folder = "/var/lib/prometheus/node-exporter"
    guest.run(f"mkdir -p {folder} && chown 65534 {folder} && systemctl start ibresolved")
    guest.run("systemctl start ibresolved-metrics.timer")
    wait_until(lambda: guest.exists(f"{folder}/ibresolved.prom"), "the timer's first run")
    guest.run("systemctl stop ibresolved-metrics.timer ibresolved-metrics.service")
    assert "ibresolved_up 1" in guest.read(f"{folder}/ibresolved.prom").splitlines()

    guest.run(f"systemctl stop {UNITS} && systemctl start ibresolved-metrics.service")
    assert "ibresolved_up 0" in guest.read(f"{folder}/ibresolved.prom").splitlines()


def test_it_takes_over_from_ibacm_and_hands_back(fabric):
    guest = fabric.guest
    guest.put("/etc/rdma/ibacm_addr.cfg", "node softib0 1 default\n")

    def states():
        return guest.run(f"systemctl is-active {UNITS}", check=False).stdout.split()

    guest.run("systemctl start ibacm && systemctl start ibresolved")
    assert [state == "active" for state in states()] == [True, True, False, False]
    assert first_answer(guest, DEFAULT.peer.ipv4).paths == [fabric.path()]
    assert ask(guest, DEFAULT.peer.ipv4) == fabric.path()

    guest.run("systemctl start ibacm")
    assert states() == ["inactive", "inactive", "active", "active"]
    wait_until(lambda: ask(guest, "node", "node"), "ibacm's answer")
