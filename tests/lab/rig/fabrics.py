# SPDX-License-Identifier: MIT
"""Fabrics whose links differ, for Lab's `fabric`."""

import itertools
import random
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Collection

from .topology import Topology, from_text

# ibsim's speeds, widths and extended speeds.
EDR_4X = "s=7 w=3 e=3"
EDR_1X = "s=7 w=1 e=3"
FDR_4X = "s=7 w=3 e=1"
QDR_4X = "s=7 w=3 e=0"
SDR_1X = "s=1 w=1 e=0"

FIRST_ROUTER_GUID = 0x300000


@dataclass
class Cabling:
    """A name that starts with node is an adapter, one with router a router, and others switches."""

    cables: list[tuple[str, str, str]] = field(default_factory=list)

    def connect(self, one: str, other: str, link: str = EDR_4X) -> None:
        self.cables.append((one, other, link))

    def slow_down(self, links: int, seed: int = 1) -> None:
        """Make this many links between switches 1x."""
        inner = [i for i, cable in enumerate(self.cables) if _kind(cable[0]) == "Switch"]
        for index in random.Random(seed).sample(inner, links):
            self.cables[index] = (*self.cables[index][:2], EDR_1X)

    def topology(self, first_guid: int = 0x100000) -> Topology:
        ends: dict[str, list[tuple[str, int, str]]] = defaultdict(list)
        for one, other, link in self.cables:
            ends[one].append((other, len(ends[other]) + 1, link))
            ends[other].append((one, len(ends[one]), link))
        lines = [f"caguid={first_guid:#x}"]
        for name in sorted(ends, key=lambda name: _kind(name) != "Hca"):
            if _kind(name) == "Rt":  # ibsim makes up no GUID for one
                lines.append(f"rtguid={FIRST_ROUTER_GUID + len(lines):#x}")
            lines.append(f'{_kind(name)} {len(ends[name])} "{name}"')
            for port, (peer, peer_port, link) in enumerate(ends[name], 1):
                lines.append(f'[{port}] "{peer}"[{peer_port}] {link}')
            lines.append("")
        return from_text("\n".join(lines) + "\n")


def _kind(name: str) -> str:
    return "Hca" if name.startswith("node") else "Rt" if name.startswith("router") else "Switch"


def tree(
    nodes: int,
    leaf_size: int,
    uplinks: int,
    *,
    pod_size: int = 0,
    cores: int = 0,
    slow_links: int = 0,
    slow_hosts: Collection[int] = (),
) -> Cabling:
    """A fat tree. With `pod_size` leaves in a pod, each spine has uplinks to so many `cores`."""
    leaves = -(-nodes // leaf_size)
    pod_size = pod_size or leaves
    cabling = Cabling()
    for index in range(nodes):
        link = QDR_4X if index + 1 in slow_hosts else EDR_4X
        cabling.connect(f"node{index + 1}", f"leaf{index // leaf_size + 1}", link)
    for leaf, up in itertools.product(range(leaves), range(uplinks)):
        cabling.connect(f"leaf{leaf + 1}", f"spine{leaf // pod_size + 1}_{up + 1}")
    pods = -(-leaves // pod_size)
    for pod, up, core in itertools.product(range(pods), range(uplinks), range(cores)):
        cabling.connect(f"spine{pod + 1}_{up + 1}", f"core{up + 1}_{core + 1}")
    cabling.slow_down(slow_links)
    return cabling


def torus(side: int, nodes_per_switch: int) -> Cabling:
    def switch(x: int, y: int) -> str:
        return f"switch{x % side}_{y % side}"

    places = list(itertools.product(range(side), repeat=2))
    cabling = Cabling()
    for index in range(len(places) * nodes_per_switch):
        cabling.connect(f"node{index + 1}", switch(*places[index // nodes_per_switch]))
    for x, y in places:
        cabling.connect(switch(x, y), switch(x + 1, y))
        cabling.connect(switch(x, y), switch(x, y + 1))
    return cabling


def random_fabric(seed: int, nodes: int, switches: int) -> Cabling:
    """A connected graph of switches, with links of every kind."""
    dice = random.Random(seed)

    def link() -> str:
        return dice.choice([EDR_4X, EDR_4X, EDR_1X, FDR_4X, QDR_4X, SDR_1X])

    cabling = Cabling()
    for number in range(1, nodes + 1):
        cabling.connect(f"node{number}", f"switch{dice.randrange(switches)}", link())
    for number in range(1, switches):
        cabling.connect(f"switch{number}", f"switch{dice.randrange(number)}", link())
    for _ in range(switches):
        one, other = dice.sample(range(switches), 2)
        cabling.connect(f"switch{one}", f"switch{other}", link())
    return cabling
