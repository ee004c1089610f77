# SPDX-License-Identifier: MIT
"""How each program is run. Only the client sees the daemon and the shim."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from guest.rig import Job, Result, probe

from . import nvme
from .sites import PORT, UDADDY_PORT, Host, Site, Stage

Words = Sequence[object]
Variables = Mapping[str, object]
# Runs the client once, with these variables added to its environment.
Client = Callable[[Variables], Result]
Prepared = AbstractContextManager[Client]

QPERF_PORT = 19765
PINGPONG_PORT = 47592
REMOTE_SHELL = "/tmp/remote-shell"


@dataclass(frozen=True)
class Program:
    name: str
    prepare: Callable[[Stage], Prepared]
    proof: str  # what the client prints only if it has done its work
    complaint: str | None = None  # a pattern, for a program whose status and proof hide failures
    in_kernel: bool = False
    sets_type_of_service: bool = False
    fixed_port: bool = True  # or else the kernel picks the server's port anew for each run
    ipv6: bool = True
    container: bool = True

    def succeeded(self, result: Result) -> bool:
        complains = self.complaint and re.search(self.complaint, result.output, re.IGNORECASE)
        return result.status == 0 and self.proof in result.output and not complains

    def runs_on(self, site: Site) -> bool:
        return (self.ipv6 or not site.ipv6) and (self.container or not site.container)


def _tos(stage: Stage, option: str) -> Words:
    return [option, stage.site.type_of_service] if stage.site.type_of_service else []


@contextmanager
def _pair(
    stage: Stage, server: Words, client: Words, port: int = PORT, tcp: bool = False
) -> Iterator[Client]:
    """Each run has a new server, which listens on the port by rdma_cm or by TCP."""
    far = stage.server.node

    def wait_for_server(job: Job) -> None:
        if tcp:
            job.wait_for(lambda: far.run(["ss", "-Hltn", f"sport = {port}"]).stdout, "a listener")
        else:
            far.wait_for_listener(job, port)

    def run(variables: Variables) -> Result:
        job = far.spawn(server)
        wait_for_server(job)
        result = stage.client.node.run(client, variables, check=False)
        job.kill()
        return result

    yield run


def _rdma_client(stage: Stage) -> Prepared:
    options = ["-s", stage.server.address, "-p", PORT]
    return _pair(stage, ["rdma_server", *options], ["rdma_client", *options])


def _rping(stage: Stage) -> Prepared:
    options = ["-a", stage.server.address, "-p", PORT, "-C", 3, "-S", 9000, "-V"]
    return _pair(stage, ["rping", "-s", *options], ["rping", "-c", "-v", *options])


def _example(name: str, *options: object, tos: str = "") -> Callable[[Stage], Prepared]:
    """One of librdmacm's examples that listens with -b and connects with -s."""

    def prepare(stage: Stage) -> Prepared:
        command, address = [name, "-p", PORT, *options], stage.server.address
        client = [*command, "-s", address, *(_tos(stage, tos) if tos else [])]
        return _pair(stage, [*command, "-b", address], client)

    return prepare


def _udaddy(stage: Stage) -> Prepared:
    client = ["udaddy", "-s", stage.server.address, *_tos(stage, "-t")]
    return _pair(stage, ["udaddy", "-b", stage.server.address], client, UDADDY_PORT)


def _ib_send_bw(stage: Stage) -> Prepared:
    def command(host: Host) -> Words:
        options = ["-d", host.port.device, "-p", PORT, "-n", 5, "-F", *_tos(stage, "-T")]
        return ["ib_send_bw", "-R", *options]

    return _pair(stage, command(stage.server), [*command(stage.client), stage.server.address])


def _qperf(stage: Stage) -> Prepared:
    client = ["qperf", stage.server.address, "--use_cm", 1, "--time", 1, "rc_lat"]
    return _pair(stage, ["qperf"], client, QPERF_PORT, tcp=True)


def _libfabric_on(host: Host) -> Words:
    """Every node sees every adapter of the guest, so libfabric is told which is its own."""
    return ["env", f"FI_VERBS_IFACE={host.interface}"]


def _fi_pingpong(stage: Stage) -> Prepared:
    def command(host: Host) -> Words:
        options = ["-p", "verbs", "-d", host.port.device, "-e", "msg", "-I", 2, "-S", 4096, "-c"]
        return [*_libfabric_on(host), "fi_pingpong", *options]

    client = [*command(stage.client), stage.server.address]
    return _pair(stage, command(stage.server), client, PINGPONG_PORT, tcp=True)


def _fabric_probe(*flags: str) -> Callable[[Stage], Prepared]:
    def prepare(stage: Stage) -> Prepared:
        program, where = probe("fabric-probe"), [stage.server.address, PORT]
        return _pair(stage, [program, "listen", *where], [program, "connect", *where, *flags])

    return prepare


@contextmanager
def _open_mpi(stage: Stage) -> Iterator[Client]:
    enter = f"nsenter -t {stage.server.node.namespace_pid} -m -n -u"
    stage.fabric.guest.put(REMOTE_SHELL, f'#!/bin/sh\nshift\nexec {enter} sh -c "$*"\n', 0o755)
    settings = {
        "plm_rsh_agent": REMOTE_SHELL,
        "oob_tcp_if_include": f"{stage.server.address}/24",
        "pml": "cm",
        "mtl": "ofi",
        "mtl_ofi_provider_include": "verbs;ofi_rxm",
        # Nothing else may carry the message, and loading the rest takes seconds.
        "btl": "self",
        "osc": "sm",
    }
    command: list[object] = ["mpirun.openmpi", "--allow-run-as-root"]
    for name, value in settings.items():
        command += ["--mca", name, value]
    command += ["-H", "localhost", "-n", 1, *_libfabric_on(stage.client), probe("mpi-probe"), ":"]
    command += ["-H", stage.server.address, "-n", 1, *_libfabric_on(stage.server)]
    command += [probe("mpi-probe")]
    yield lambda variables: stage.client.node.run(command, variables, check=False)


def _ucx(stage: Stage) -> Prepared:
    def command(host: Host) -> Words:
        settings = ["TLS=rc", "SOCKADDR_TLS_PRIORITY=rdmacm", f"NET_DEVICES={host.port.device}:1"]
        return ["env", *(f"UCX_{setting}" for setting in settings), "io_demo", "-p", PORT, "-q"]

    client = [*command(stage.client), "-c", 1, "-i", 3, stage.server.address]
    return _pair(stage, command(stage.server), client)


@contextmanager
def _nvme(stage: Stage) -> Iterator[Client]:
    with nvme.target(stage) as address:
        script = nvme.connect_and_compare(address, stage.site.type_of_service)
        yield lambda variables: stage.client.node.run(script, variables, check=False)


# Without an address format, libfabric 1.17 finds nothing for an IPv6 address.
LIBFABRIC_CLIENTS = [
    Program("libfabric", _fabric_probe(), "connected", ipv6=False),
    Program("libfabric-numeric", _fabric_probe("numeric"), "connected", ipv6=False),
]
PROGRAMS = [
    Program("rdma_client", _rdma_client, "end 0"),
    Program("rping", _rping, "ping data: rdma-ping-2"),
    Program(
        "ucmatose",
        _example("ucmatose", tos="-t"),
        "data transfers complete",
        sets_type_of_service=True,
    ),
    Program("udaddy", _udaddy, "data transfers complete", sets_type_of_service=True),
    Program("rstream", _example("rstream", "-S", 4096, "-C", 2, "-I", 1, "-T", "v"), "custom"),
    Program("cmtime", _example("cmtime", "-c", 5), "us / conn", complaint="error|fail"),
    # These two open their rdma_cm connections with AF_INET alone.
    Program("ib_send_bw", _ib_send_bw, "BW average", sets_type_of_service=True, ipv6=False),
    Program("qperf", _qperf, "latency", fixed_port=False, ipv6=False),
    # These two connect from the first address of the interface, which is its IPv4 address.
    Program("fi_pingpong", _fi_pingpong, "MB/sec", fixed_port=False, ipv6=False),
    Program("open-mpi", _open_mpi, "returned: 42", fixed_port=False, ipv6=False),
    *LIBFABRIC_CLIENTS,
    # io_demo takes the first colon of an address for the start of a port.
    Program("ucx", _ucx, "Client exit with status 'OK'", ipv6=False),
    # Linux 6.1 connects NVMe over RDMA from the initial network namespace, whoever asks.
    Program("nvme", _nvme, nvme.PROOF, in_kernel=True, sets_type_of_service=True, container=False),
]
