# SPDX-License-Identifier: MIT
"""Debian's librdmacm, the shim and the library call give the same bytes, from either daemon."""

import contextlib
import socket
from types import SimpleNamespace

import pytest

from client.probes import AF_IB, hint, path_of, probe, sockaddr, sockaddr_ib
from lab.rig import Daemon, wait_until

PASSIVE, NUMERICHOST, NOROUTE, FAMILY, ROUTEONLY = 1, 2, 4, 8, 0x0100_0000
RC, UD = 2, 4
PS_IPOIB, PS_TCP, PS_UDP, PS_IB = 0x2, 0x106, 0x111, 0x13F
INET, INET6 = int(socket.AF_INET), int(socket.AF_INET6)

# From node2 to node9.
OWN_GID, GID = "fe80::10:3", "fe80::10:11"
OWN_IP, IP = "127.0.0.1", "127.1.0.9"
OWN_IP6, IP6 = "::1", "fd00::9"
BY_GID = {"family": AF_IB, "flags": FAMILY | NUMERICHOST, "port_space": PS_TCP}
ENDS = {"source": sockaddr(OWN_IP, 40000), "destination": sockaddr(IP, 7471)}
ENDS6 = {"source": sockaddr(OWN_IP6), "destination": sockaddr(IP6, 7471)}
IB_ENDS = {"source": sockaddr_ib(OWN_GID, 40000), "destination": sockaddr_ib(GID, 7471)}

ROUTED = {
    "ipv4": dict(node=IP, service=7471),
    "no service": dict(node=IP),
    "no hints": dict(node=IP, service=7471, no_hints=1),
    "legacy notation": dict(node="0x7f.1.9", service="07471"),
    "family ipv4": dict(node=IP, service=7471, family=INET, port_space=PS_TCP, qp_type=RC),
    "family ib": dict(node=IP, service=7471, family=AF_IB),
    "source": dict(node=IP, service=7471, source=sockaddr(OWN_IP, 40000)),
    "ipv6": dict(node=IP6, service=7471, source=sockaddr(OWN_IP6)),
    "family ipv6": dict(node=IP6, service=7471, family=INET6, source=sockaddr(OWN_IP6)),
    "numeric": dict(node=IP, service=7471, flags=NUMERICHOST),
    "no route flag": dict(node=IP, service=7471, flags=NOROUTE),
    "datagram": dict(node=IP, service=7471, qp_type=UD),
    "udp": dict(node=IP, service=7471, port_space=PS_UDP),
    "ipoib": dict(node=IP, service=7471, port_space=PS_IPOIB),
    "ib port space": dict(node=IP, service=7471, port_space=PS_IB, qp_type=RC),
    "addresses in hints": dict(family=INET, port_space=PS_TCP, **ENDS),
    "no port space": dict(family=INET, destination=ENDS["destination"]),
    "path record hint": dict(node=IP, service=7471, route=hint(pkey=0xFFFF)),
    "path data hint": dict(node=IP, service=7471, route=bytes(8) + hint(pkey=0xFFFF)),
    "odd hint": dict(node=IP, service=7471, route=b"odd"),
    "hint alone": dict(family=AF_IB, route=hint(dgid=GID)),
    "gid": dict(node=GID, service=7471, **BY_GID),
    "gid with source": dict(node=GID, service=7471, source=IB_ENDS["source"], **BY_GID),
    "gids in hints": dict(family=AF_IB, port_space=PS_TCP, **IB_ENDS),
}

ROUTE_ONLY = {
    "ipv4": dict(flags=ROUTEONLY, family=INET, **ENDS),
    "ipv6": dict(flags=ROUTEONLY, family=INET6, **ENDS6),
    "ib": dict(flags=ROUTEONLY, family=AF_IB, **IB_ENDS),
}

OTHERS = {
    "passive": dict(service=7471, flags=PASSIVE),
    "passive address": dict(node=OWN_IP, service=7471, flags=PASSIVE),
    "passive gid": dict(node=OWN_GID, service=7471, **BY_GID | {"flags": BY_GID["flags"] | 1}),
    "own name": dict(node="localhost", service=7471, family=INET),
    "own address": dict(service=7471, family=INET),
    "own ipv6 address": dict(node=OWN_IP6, service=7471),
    "foreign source": dict(node=IP, service=7471, source=sockaddr("127.2.0.2")),
    "unknown gid": dict(node="fe80::dead", service=7471, **BY_GID),
    "not numeric": dict(node="node9", flags=NUMERICHOST),
    "wrong family": dict(node=IP, family=INET6),
    "bad service": dict(node=IP, service="no-such-service"),
    "bad transport": dict(node=IP, service=7471, qp_type=UD, port_space=PS_TCP),
    "empty hints": dict(),
    "nothing": dict(no_hints=1),
}


@pytest.fixture(scope="module", params=["ibresolved", "ibacm", "ibacm over tcp"])
def server(request, shared_lab):
    hosts = shared_lab.folder / "hosts-with-ipv6.data"
    hosts.write_text(f"{shared_lab.hosts_file.read_text()}{IP6} {GID}\n")
    addresses = ["node2", OWN_IP, OWN_IP6]
    if request.param == "ibresolved":
        endpoint = {"device": "ibsim0", "port": 1, "pkey": "default", "addresses": addresses}
        config = {"endpoints": [endpoint], "addresses": {"hosts_file": str(hosts)}}
        started = shared_lab.daemon(2, config, sandbox=True)
    else:
        mode = "loop" if "tcp" in request.param else "unix"
        options = {"addr_data_file": hosts, "server_mode": mode}
        started = shared_lab.ibacm(2, options, addresses=addresses)
    with started:
        yield started


@contextlib.contextmanager
def open_clients(server, **env):
    with (
        probe(server, "addrinfo", env=env) as stock,
        probe(server, "addrinfo", env=env, shim=True) as shim,
        probe(server, "addrinfo", "library", env=env) as library,
    ):
        yield SimpleNamespace(stock=stock, shim=shim, library=library)


@pytest.fixture(scope="module")
def clients(server):
    with open_clients(server) as opened:
        # Lookups that wait briefly, or not at all, need a warm cache.
        for address in IP, OWN_IP:
            wait_until(lambda: opened.stock(node=address)["entries"][0]["route"], "a route")
        yield opened


def compare(clients, lookup):
    """Twice, since ibresolved answers the second time from the shared table."""
    stock = clients.stock(**lookup)
    expected = stock | {"entries": list(stock["entries"])}
    if lookup.get("family") in (INET, INET6):
        expected["entries"].reverse()
    for _ in range(2):
        assert clients.shim(**lookup) == expected
        assert clients.library(**lookup) == expected
    return stock["entries"]


@pytest.mark.parametrize("name", ROUTED)
def test_routes_are_stock_and_the_sa_s(shared_lab, clients, name):
    entries = compare(clients, ROUTED[name])
    assert [path_of(entry) for entry in entries] == [shared_lab.path(2, 9)] * 2


@pytest.mark.parametrize("name", ROUTE_ONLY)
def test_a_route_only_call_is_answered_by_ibresolved_alone(shared_lab, server, clients, name):
    lookup = ROUTE_ONLY[name]
    stock = clients.stock(**lookup)
    (entry,) = stock["entries"]
    assert path_of(entry) == shared_lab.path(2, 9)
    for client in clients.shim, clients.library:
        if isinstance(server, Daemon):
            wait_until(lambda: client(**lookup) == stock, "the stock result")
        else:
            assert client(**lookup) == stock | {"entries": [entry | {"route": None}]}


@pytest.mark.parametrize("name", OTHERS)
def test_other_results_are_stock(clients, name):
    compare(clients, OTHERS[name])


def test_a_numeric_lookup_does_not_wait_but_warms_the_cache(clients):
    def route():
        return clients.shim(node="127.1.0.33", flags=NUMERICHOST)["entries"][0]["route"]

    assert route() is None
    wait_until(route, "the lookup that the first call started")


@pytest.mark.usefixtures("clients")
def test_af_ib_first_restores_the_stock_order(server):
    with open_clients(server, IBRESOLVE_AF_IB="first") as clients:
        stock = clients.stock(**ROUTED["family ipv4"])
        assert [entry["family"] for entry in stock["entries"]] == [AF_IB, INET]
        assert clients.shim(**ROUTED["family ipv4"]) == stock


@pytest.mark.usefixtures("clients")
def test_a_kernel_without_af_ib_gets_no_such_entry(server):
    with open_clients(server, IBLAB_NO_AF_IB="1") as clients:
        (entry,) = compare(clients, ROUTED["ipv4"])
        assert entry["family"] == INET and entry["route"]


def test_the_shim_serves_rdma_resolve_route(shared_lab, server, clients):
    call = dict(call="resolve_route", **ENDS)
    assert path_of(clients.stock(**call)) == shared_lab.path(2, 9)
    if isinstance(server, Daemon):
        wait_until(lambda: clients.shim(**call) == clients.stock(**call), "the stock result")
    # Only the shim heeds this variable, so losing the route shows that it took the inner call.
    with open_clients(server, IBRESOLVE_RUNTIME_DIR=str(shared_lab.folder / "absent")) as misled:
        assert not misled.stock(**call)["asked_kernel"]
        assert misled.shim(**call)["asked_kernel"]


@pytest.mark.parametrize("kind", ["daemon", "ibacm"])
def test_the_shim_outlives_a_frozen_killed_and_restarted_daemon(lab, kind):
    server = lab.daemon(2, sandbox=True) if kind == "daemon" else lab.ibacm(2)
    with probe(server, "addrinfo", shim=True, env={"IBRESOLVE_TIMEOUT_MS": "500"}) as shim:

        def path_to(number):
            answer = shim(node=lab.node(number).ip, service=7471)
            assert answer["error"] == 0
            return path_of(answer["entries"][0])

        def recovers(number):
            assert server.wait_until(lambda: path_to(number), "a route") == lab.path(2, number)

        recovers(3)
        with server.frozen():
            assert [path_to(4) for _ in range(200)] == [None] * 200
        recovers(4)
        server.kill()
        assert path_to(5) is None
        wait_until(lambda: path_to(4) is None, "the dead daemon's answers to lapse")
        for number in (5, 6):
            server.restart()
            recovers(number)
