# SPDX-License-Identifier: MIT
"""The fabrics that the programs run on, and what each is set up to give a connection."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import NamedTuple

from guest.rig import DEFAULT, SECOND, SECOND_RAIL, Fabric, Layout, Network, Node, Port

PORT = 4420
UDADDY_PORT = 7174  # it has no option for another
TYPE_OF_SERVICE = 32
CONTAINER_ADDRESS = "192.0.2.50"


class Level(NamedTuple):
    sl: int
    mtu: int


NO_QOS = Level(sl=0, mtu=2048)
UNMATCHED = Level(sl=1, mtu=2048)
MATCHED = Level(sl=3, mtu=1024)


def _qos(rule: str) -> Layout:
    """A policy that gives MATCHED to the queries that meet the rule, and UNMATCHED to the rest."""
    lines = ["qos-levels"]
    for name, level in ("DEFAULT", UNMATCHED), ("matched", MATCHED):
        mtu_code = level.mtu.bit_length() - 8
        lines += ["qos-level", f"name: {name}", f"sl: {level.sl}", f"mtu-limit: {mtu_code}"]
        lines += ["end-qos-level"]
    lines += ["end-qos-levels", "qos-match-rules", "qos-match-rule", rule]
    lines += ["qos-level-name: matched", "end-qos-match-rule", "end-qos-match-rules", ""]
    return Layout(qos_policy="\n".join(lines))


def _second_partition(members: str) -> Layout:
    return Layout(f"Default=0x7fff,ipoib : ALL=full;\nsecond=0x0012,ipoib : {members};\n")


# rdma_cm's service IDs for the two ports, and for the ports that the kernel hands out
BY_PORT = _qos(
    f"service-id: {0x1060000 + PORT:#x},{0x1110000 + UDADDY_PORT:#x},0x1068000-0x106ffff"
)
BY_TOS = _qos(f"qos-class: {TYPE_OF_SERVICE}")
BY_PARTITION = _qos("pkey: 0x0012")
# The subnet manager, which is SELF, runs on the server's port.
LIMITED_CLIENT = _second_partition("ALL=limited, SELF=full")
LIMITED_SERVER = _second_partition("ALL=full, SELF=limited")


@dataclass(frozen=True)
class Site:
    name: str
    layout: Layout = Layout()
    network: Network = DEFAULT
    ipv6: bool = False
    container: bool = False
    daemon_settings: str = ""

    @property
    def has_qos(self) -> bool:
        return bool(self.layout.qos_policy)

    @property
    def leaves_routes_to_kernel(self) -> bool:
        """Here stock librdmacm gets no answer, and nor does rdma_resolve_route by the shim."""
        return self.has_qos or self.container

    @property
    def type_of_service(self) -> int | None:
        """What a program asks for, if it has an option for that."""
        return TYPE_OF_SERVICE if self.layout == BY_TOS else None

    @property
    def client_pkey(self) -> int:
        """The entry in the client port's table."""
        return self.network.pkey & (0x7FFF if self.layout == LIMITED_CLIENT else 0xFFFF)

    def level(self, sets_type_of_service: bool) -> Level:
        if not self.has_qos:
            return NO_QOS
        return UNMATCHED if self.type_of_service and not sets_type_of_service else MATCHED


SITES = [
    Site("default"),
    Site("ipv6", ipv6=True),
    Site("second-partition", network=SECOND),
    Site("second-partition-ipv6", network=SECOND, ipv6=True),
    Site("container", container=True),
    Site("container-no-tcp", container=True, daemon_settings="server.tcp: false\n"),
    Site("limited-client", LIMITED_CLIENT, SECOND),
    Site("limited-server", LIMITED_SERVER, SECOND),
    Site("qos-by-port", BY_PORT),
    Site("qos-by-port-ipv6", BY_PORT, ipv6=True),
    Site("qos-by-tos", BY_TOS),
    Site("qos-by-partition", BY_PARTITION, SECOND),
    Site("second-rail", Layout(second_rail=True), SECOND_RAIL),
]


@dataclass(frozen=True)
class Host:
    node: Node
    port: Port
    interface: str
    address: str


@dataclass(frozen=True)
class Stage:
    """A site that is up. The daemon belongs in fabric.guest, whichever node the client is in."""

    site: Site
    fabric: Fabric
    client: Host
    server: Host


@contextmanager
def _container(fabric: Fabric) -> Iterator[Host]:
    pod = Host(fabric.guest.new_container("pod"), fabric.port, "net1", CONTAINER_ADDRESS)
    fabric.add_interface(pod.node, pod.interface, pod.port)
    try:
        pod.node.run(f"ip address add {pod.address}/24 dev {pod.interface}")
        yield pod
    finally:
        # Left alone, the interface would return to the guest when the namespace goes.
        pod.node.run(["ip", "link", "delete", pod.interface])
        fabric.peer.run(["ip", "neighbour", "flush", "to", pod.address])


@contextmanager
def set_up(fabric: Fabric, site: Site) -> Iterator[Stage]:
    fabric.restore(site.layout)
    client_port, server_port = fabric.ports[-2:]
    near, far = site.network.local, site.network.peer
    host = Host(fabric.guest, client_port, near.interface, near.ipv6 if site.ipv6 else near.ipv4)
    server = Host(fabric.peer, server_port, far.interface, far.ipv6 if site.ipv6 else far.ipv4)
    with _container(fabric) if site.container else nullcontext(host) as client:
        # IPoIB keeps the path that it needs itself, so from here on every query is the program's.
        client.node.wait_until(["ping", "-c", 1, "-W", 1, server.address])
        yield Stage(site, fabric, client, server)
