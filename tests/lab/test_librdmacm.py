# SPDX-License-Identifier: MIT
"""Stock librdmacm and the shim get the kernel's path or none, and librdmacm is never held long."""

import json
import socket
import subprocess

import pytest

from client.probes import AF_IB, path_of, probe, sockaddr, sockaddr_ib
from lab.rig import AcmStatus, Attribute, wait_until
from lab.rig.cli import ask, cli, status_now

INET, PASSIVE = int(socket.AF_INET), 1
PS_TCP, PS_UDP = 0x106, 0x111
NVME_PORT, STORAGE = 4420, 0x8012
NVME_SERVICE = PS_TCP << 16 | NVME_PORT
PARTITIONS = "Default=0x7fff : ALL=full ; storage=0x12 : ALL=full ;"
QOS = f"""
qos-levels
    qos-level
        name: DEFAULT
        sl: 0
    end-qos-level
    qos-level
        name: by_port
        sl: 3
    end-qos-level
    qos-level
        name: class_0
        sl: 1
    end-qos-level
end-qos-levels
qos-match-rules
    qos-match-rule
        service-id: {NVME_SERVICE:#x}
        qos-level-name: by_port
    end-qos-match-rule
    qos-match-rule
        qos-class: 0
        qos-level-name: class_0
    end-qos-match-rule
end-qos-match-rules
"""


def start(lab, config=None, **options):
    daemon = lab.daemon(2, config, **{"sandbox": True} | options)
    daemon.wait_for_qos()
    return daemon


def left_to_kernel(daemon):
    reasons = status_now(daemon)["librdmacm"]["left_to_kernel"]
    return {reason: count for reason, count in reasons.items() if count}


def verdict(place, destination):
    return ask(place, "explain", destination)["librdmacm"]["code"]


def route_call(lab, number, port=NVME_PORT):
    ends = {"source": sockaddr("127.0.0.1"), "destination": sockaddr(lab.node(number).ip, port)}
    return dict(call="resolve_route", **ends)


def ib_route_call(lab, number, pkey):
    source = sockaddr_ib(lab.node(2).gid, pkey=pkey)
    destination = sockaddr_ib(lab.node(number).gid, NVME_PORT, pkey)
    return dict(call="resolve_route", source=source, destination=destination)


@pytest.mark.parametrize("tcp", [False, True], ids=["unix", "tcp"])
def test_with_qos_only_librdmacm_is_refused_and_one_setting_undoes_that(new_lab, tcp):
    lab = new_lab(qos=QOS)
    daemon, ip, plain = start(lab), lab.node(5).ip, lab.path(2, 5)
    stock = daemon.connect_as_librdmacm(tcp=tcp)
    for _ in "cold", "warm":
        assert stock.resolve(ip, tid=0).status == AcmStatus.ENODATA
        assert daemon.connect(tcp=tcp).path(ip, tid=0) == plain
        assert daemon.connect_as_librdmacm(tcp=tcp).path(ip, tid=1) == plain
    acme = daemon.run(["ib_acme", "-f", "i", "-d", ip, *(["-S", "127.0.0.1"] * tcp)]).stdout
    assert f"dlid: {plain.dlid}" in acme

    assert left_to_kernel(daemon) == {"qos_enabled": 2}
    summary = cli(daemon, "status").stdout
    assert "left to the kernel: 2 qos_enabled" in summary and "failed" not in summary
    assert 'requests_total{outcome="qos_enabled"} 2' in cli(daemon, "metrics").stdout
    assert verdict(daemon, ip) == "qos_enabled"
    assert "Stock librdmacm is left to ask the kernel" in cli(daemon, "explain", ip).stdout

    daemon.reload({"librdmacm": {"strict": False}})
    assert stock.path(ip, tid=0) == plain
    assert verdict(daemon, ip) == "answered"


def test_an_sm_that_turns_qos_on_ends_the_answers_that_librdmacm_had(lab):
    daemon = start(lab)
    with probe(daemon, "addrinfo") as stock, probe(daemon, "addrinfo", shim=True) as shim:
        for client in stock, shim:
            wait_until(lambda: path_of(client(**route_call(lab, 5))), "a route")
        config = lab.opensm.folder / "opensm.conf"
        config.write_text(config.read_text().replace("qos FALSE", "qos TRUE"))
        lab.restart_opensm()
        wait_until(lambda: status_now(daemon)["ports"][0]["sa"]["supports_qos"], "QoS")
        assert daemon.connect().path(lab.node(5).ip)
        for client in stock, shim:
            assert client(**route_call(lab, 5))["asked_kernel"]


def test_librdmacm_is_refused_while_the_sa_has_not_said_whether_qos_is_on(lab):
    with lab.sa.refuse(attribute=Attribute.CLASS_PORT_INFO):
        daemon = lab.daemon(2)
        assert daemon.connect().path(lab.node(5).ip) == lab.path(2, 5)
        assert daemon.connect_as_librdmacm().path(lab.node(5).ip, tid=0) is None
        assert left_to_kernel(daemon) == {"qos_unknown": 1}
        assert verdict(daemon, lab.node(5).ip) == "qos_unknown"
    daemon.wait_for_qos()
    assert daemon.connect_as_librdmacm().path(lab.node(5).ip, tid=0) == lab.path(2, 5)


@pytest.mark.parametrize("kind", ["shim", "library"])
def test_with_qos_our_clients_send_the_kernels_key_and_put_the_ip_entry_first(new_lab, kind):
    lab = new_lab(qos=QOS)
    daemon, ip = start(lab), lab.node(5).ip
    arguments = ["library"] * (kind == "library")
    with probe(daemon, "addrinfo", *arguments, shim=kind == "shim") as client:
        for space, port, sl in [(PS_TCP, NVME_PORT, 3), (PS_TCP, 7471, 1), (PS_UDP, NVME_PORT, 1)]:
            expected = lab.path(2, 5, service_id=space << 16 | port, qos_class=0, pkey=0xFFFF)
            assert expected.sl == sl
            entries = client(node=ip, service=port, port_space=space)["entries"]
            assert [entry["family"] for entry in entries] == [INET, AF_IB]
            assert [path_of(entry) for entry in entries] == [expected] * 2
            with daemon.frozen():
                assert client(node=ip, service=port, port_space=space)["entries"] == entries

        # The program may fill in a port, or set a type of service, later.
        assert [path_of(entry) for entry in client(node=ip)["entries"]] == [None]
        assert client(**route_call(lab, 5))["asked_kernel"]


@pytest.mark.parametrize("qos", [None, QOS], ids=["plain", "qos"])
def test_a_route_by_gid_stays_in_the_partition_of_its_address(new_lab, qos):
    lab = new_lab(partitions=PARTITIONS, qos=qos)
    daemon, gid = start(lab), lab.node(5).gid
    assert daemon.connect().path(dgid=gid, sgid=lab.node(2).gid).pkey == 0xFFFF
    with probe(daemon, "addrinfo") as stock, probe(daemon, "addrinfo", shim=True) as shim:
        for client in stock, shim:
            client(flags=PASSIVE)  # librdmacm learns at its start that the kernel has AF_IB
        assert stock(**ib_route_call(lab, 5, STORAGE))["asked_kernel"]
        assert left_to_kernel(daemon) == {"several_partitions": 1}
        assert verdict(daemon, f"gid:{gid}") == "several_partitions"
        for pkey in STORAGE, 0xFFFF:
            route = wait_until(lambda: path_of(shim(**ib_route_call(lab, 5, pkey))), "a route")
            assert route == lab.path(2, 5, pkey=pkey, service_id=NVME_SERVICE)
            assert (route.pkey, route.sl) == (pkey, 3 if qos else 0)


def test_rdma_resolve_route_returns_before_a_stalled_sa_does_and_its_lookups_go_on(lab):
    daemon = start(lab, {"server": {"timeout": "60s"}, "sa": {"timeout": "60s"}})
    with probe(daemon, "addrinfo") as stock, probe(daemon, "addrinfo", shim=True) as shim:
        with lab.opensm.frozen():
            for client, number in (stock, 3), (stock, 4), (shim, 5), (shim, 6):
                assert client(**route_call(lab, number))["asked_kernel"]
        reasons = left_to_kernel(daemon)
        assert sum(reasons.values()) == 2 and reasons.keys() <= {"wait_limit", "sa_slow"}
        for number in 3, 4:
            route = wait_until(lambda: path_of(stock(**route_call(lab, number))), "a route")
            assert route == lab.path(2, number)


def test_the_shims_rdma_resolve_route_returns_from_a_frozen_daemon(lab):
    daemon = start(lab)
    # Were the call to wait for this timeout, the probe would give up first.
    env = {"IBRESOLVE_TIMEOUT_MS": "3600000"}
    with probe(daemon, "addrinfo", shim=True, env=env) as shim, daemon.frozen():
        assert all(shim(**route_call(lab, 5))["asked_kernel"] for _ in range(100))


def test_another_network_namespace_never_gets_our_source_address(lab):
    daemon, ip = start(lab), "127.1.0.5"
    with probe(daemon, "library") as here:
        assert any(bytes.fromhex(here(call="path", to=ip)["source"]))
    container = daemon.in_new_network()

    def gets_nothing(*arguments, shim=False):
        with probe(container, "addrinfo", *arguments, shim=shim) as client:
            (entry,) = client(node=ip, service=7471)["entries"]
        return (entry["source"], entry["route"]) == (None, None)

    assert gets_nothing() and gets_nothing(shim=True) and gets_nothing("library")
    # The port file has led librdmacm to the container's own loopback.
    assert left_to_kernel(daemon) == {"other_namespace": 2}
    (daemon.runtime_dir / "ibacm.port").unlink()
    assert gets_nothing()
    assert left_to_kernel(daemon) == {"other_namespace": 3}
    assert verdict(container, ip) == "other_namespace"
    assert verdict(daemon, ip) == "answered"

    with probe(container, "library") as library:
        answer = library(call="path", to=ip)
        assert answer["error"] == 0 and not any(bytes.fromhex(answer["source"]))
    assert f"dlid: {lab.node(5).lid}" in container.run(["ib_acme", "-f", "i", "-d", ip]).stdout


def test_with_server_librdmacm_false_nothing_leads_to_the_daemon(lab):
    daemon = lab.daemon(2, {"server": {"librdmacm": False}}, sandbox=True, start=False)
    for name in "ibacm.port", "ibacm.sock":
        (daemon.runtime_dir / name).write_text("left by ibacm")
    daemon.start()
    daemon.wait_for_log("is listening")
    assert {path.name for path in daemon.runtime_dir.glob("ibacm*")} == {
        "ibacm-tcp.port",
        "ibacm-unix.sock",
    }
    assert verdict(daemon, lab.node(5).ip) == "hidden"
    assert "does not see the daemon" in cli(daemon, "status").stdout


def test_monitor_does_not_take_a_refusal_for_a_failure(new_lab):
    lab = new_lab(qos="")
    daemon = start(lab)
    command = ["resolve-cli", "--json", "monitor", "--failures"]
    with daemon.popen(command, stdout=subprocess.PIPE) as monitor:
        try:
            assert json.loads(monitor.stdout.readline())["type"] == "start"
            assert daemon.connect_as_librdmacm().path(lab.node(5).ip, tid=0) is None
            assert daemon.connect().path(dgid="fe80::dead") is None
            assert json.loads(monitor.stdout.readline())["outcome"] == "no_path"
        finally:
            monitor.kill()
