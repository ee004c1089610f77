# SPDX-License-Identifier: MIT
"""Two nodes on one cable, with OpenSM and IPoIB."""

from dataclasses import dataclass

from .guest import Guest
from .node import Node, wait_until
from .opensm import PARTITIONS, OpenSM
from .port import PathRecord, Port


@dataclass(frozen=True)
class End:
    interface: str
    ipv4: str
    ipv6: str


@dataclass(frozen=True)
class Network:
    """IPoIB in one partition. The addresses are from the ranges for documentation."""

    pkey: int
    local: End
    peer: End


DEFAULT = Network(
    0xFFFF, End("ib0", "192.0.2.1", "2001:db8::1"), End("ib1", "192.0.2.2", "2001:db8::2")
)
SECOND = Network(
    0x8012,
    End("ib0.8012", "198.51.100.1", "2001:db8:12::1"),
    End("ib1.8012", "198.51.100.2", "2001:db8:12::2"),
)
NETWORKS = DEFAULT, SECOND
SECOND_RAIL = Network(
    0xFFFF, End("ib2", "203.0.113.1", "2001:db8:2::1"), End("ib3", "203.0.113.2", "2001:db8:2::2")
)
CABLE = "/sys/module/softib/parameters/cable"
BONDS = "/sys/class/net/bonding_masters"


@dataclass(frozen=True)
class Layout:
    """What the subnet managers are told, and whether SECOND_RAIL is there."""

    partitions: str = PARTITIONS
    qos_policy: str = ""
    second_rail: bool = False


class Fabric:
    """
    `guest` has `port` (softib0, LID 1). `peer` is a Node with `peer_port` (softib1, LID 2) and
    the SM runs there, so that the queries of `guest` cross the cable.
    With two pairs, `ports[2:]` and `sms[1]` are a second subnet; its ib2 and ib3 are left down,
    unless the layout has a second rail.
    """

    def __init__(self, guest: Guest) -> None:
        self.guest = guest
        self.peer = guest.new_node("peer", keep=True)
        self.ports: list[Port] = []
        self.sms: list[OpenSM] = []
        self._layout = Layout()
        self._pristine: object = None
        for node in self.guest, self.peer:
            # Not by put(): /proc/sys/net shows the namespace of whoever opens it.
            node.run(
                "cd /proc/sys/net/ipv6/conf && echo 0 >default/accept_dad &&"
                "echo 1 >all/keep_addr_on_down"
            )

    @property
    def port(self) -> Port:
        return self.ports[0]

    @property
    def peer_port(self) -> Port:
        return self.ports[1]

    @property
    def sm(self) -> OpenSM:
        return self.sms[0]

    def remove_adapters(self) -> None:
        """Unloads the driver, under whatever has the devices open, OpenSM included."""
        if self.guest.exists(CABLE):
            self.guest.run(["rmmod", "softib"])
        for sm in self.sms:
            sm.stop()

    def add_adapters(self, pairs: int = 1) -> None:
        """Loads the driver. The ports wait in INIT for sm.start(), and IPoIB for start_ipoib()."""
        self.guest.run(["insmod", "/rig/softib.ko", f"pairs={pairs}"])
        self._layout = Layout()
        self.ports = [Port(self.guest, index) for index in range(2 * pairs)]
        self.sms = [
            OpenSM(self.guest, [self.ports[n + 1], self.ports[n]], [n + 2, n + 1])
            for n in range(0, 2 * pairs, 2)
        ]

    def start_ipoib(self) -> None:
        """Brings up DEFAULT, SECOND and any second rail on both nodes."""
        peer = self.peer.namespace_pid
        self._ip(
            self.guest,
            f"link add ib0.8012 link ib0 type ipoib pkey {SECOND.pkey:#x}",
            f"link add ib1.8012 link ib1 type ipoib pkey {SECOND.pkey:#x}",
            *(f"link set {n.peer.interface} netns {peer}" for n in self._networks()),
        )
        for node, ends in self._ends():
            self._ip(
                node,
                *(f"address add {end.ipv4}/24 dev {end.interface}" for end in ends),
                *(f"address add {end.ipv6}/64 dev {end.interface} nodad" for end in ends),
                *(f"link set {end.interface} up" for end in ends),
            )
        self.wait_for_ipoib()

    def wait_for_ipoib(self) -> None:
        """Waits until all interfaces have joined their broadcast groups. Sends nothing."""
        for node, ends in self._ends():
            for end in ends:
                state = f"/sys/class/net/{end.interface}/operstate"
                wait_until(lambda: node.read(state) == "up", f"carrier on {end.interface}")

    def add_interface(self, node: Node, name: str, port: Port, pkey: int = 0xFFFF) -> None:
        """Gives the node one more IPoIB interface, without an address, on any port."""
        index = self.ports.index(port)
        owner, parent = self.peer if index % 2 else self.guest, f"ib{index}"
        self._ip(
            owner,
            f"link add {name} link {parent} type ipoib pkey {pkey:#x}",
            f"link set {name} netns {node.namespace_pid}",
        )
        # The usual link-local address comes from the GUID, so the port's first interface has it.
        self._ip(node, f"link set {name} addrgenmode random", f"link set {name} up")
        state = f"/sys/class/net/{name}/operstate"
        wait_until(lambda: node.read(state) == "up", f"carrier on {name}")

    def path(self, pkey: int = 0xFFFF) -> PathRecord:
        """What saquery says now of the path to the peer."""
        record = self.port.saquery(self.peer_port, pkey)
        assert record, f"the SA has no path in partition {pkey:#x}"
        return record

    def forget_peers(self) -> None:
        """Empties the kernel's neighbour tables and IPoIB's paths, by a link down and up."""
        for node, ends in self._ends():
            states = "down", "up"
            self._ip(node, *(f"link set {e.interface} {state}" for state in states for e in ends))
        self.wait_for_ipoib()

    def require_grh(self) -> None:
        """Our port sends nothing without a GRH from now on, so it can no longer answer a sweep."""
        self._pristine = None
        self.guest.put("/sys/module/softib/parameters/require_grh", "0")

    def claim_omni_path(self, port: Port) -> None:
        """The kernel reports the port's adapter as an Omni-Path one from now on."""
        self._pristine = None
        self.guest.put("/sys/module/softib/parameters/omni_path", str(self.ports.index(port)))

    def unplug(self) -> None:
        self.guest.put(CABLE, str(int(self.guest.read(CABLE)) & ~1))

    def plug(self) -> None:
        """Returns once the ports are active again; see also wait_for_ipoib()."""
        self.guest.put(CABLE, str(int(self.guest.read(CABLE)) | 1))
        self.sm.sweep()

    def flap(self) -> None:
        self.unplug()
        state = f"/sys/class/net/{DEFAULT.local.interface}/operstate"
        wait_until(lambda: self.guest.read(state) != "up", "IPoIB to lose its carrier")
        self.plug()
        self.wait_for_ipoib()

    def reset(self, pairs: int = 1, layout: Layout = Layout()) -> None:
        """New adapters, a new SM and new interfaces."""
        self._pristine = None
        self.remove_adapters()
        for node in self.guest, self.peer:
            if node.exists(BONDS):
                for bond in node.read(BONDS).split():
                    node.put(BONDS, f"-{bond}")
        self.add_adapters(2 if layout.second_rail else pairs)
        self._layout = layout
        for sm in self.sms:
            sm.partitions, sm.qos_policy = layout.partitions, layout.qos_policy
            sm.start()
        self.start_ipoib()
        if pairs == 1:
            self._pristine = self._fingerprint()

    def restore(self, layout: Layout = Layout()) -> None:
        """Resets the fabric unless it has this layout and is still as reset() left it."""
        if layout != self._layout or not self._pristine or self._pristine != self._fingerprint():
            self.reset(layout=layout)

    def _fingerprint(self) -> object:
        if not self.sm.pid or not self.guest.exists(CABLE):
            return None
        frozen = "State:\tT" in self.guest.read(f"/proc/{self.sm.pid}/status")
        sm = self.sm.pid, frozen, self.sm.partitions, list(self.sm.options), dict(self.sm.lids)
        ports = [(port.state, port.lid) for port in self.ports]
        networks = [self._ip(node, "address", "route") for node in (self.guest, self.peer)]
        # Link-local addresses turn up in their own time.
        lasting = [
            [line for line in text.splitlines() if "fe80::" not in line] for text in networks
        ]
        return sm, ports, lasting

    def _networks(self) -> list[Network]:
        return [*NETWORKS, SECOND_RAIL] if self._layout.second_rail else [*NETWORKS]

    def _ends(self) -> list[tuple[Node, list[End]]]:
        return [
            (self.guest, [network.local for network in self._networks()]),
            (self.peer, [network.peer for network in self._networks()]),
        ]

    @staticmethod
    def _ip(node: Node, *commands: str) -> str:
        node.put("/run/ip.batch", "".join(f"{command}\n" for command in commands))
        return node.run(["ip", "-oneline", "-batch", "/run/ip.batch"]).stdout
