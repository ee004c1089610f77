# SPDX-License-Identifier: MIT
"""The fabric's cabling, in the format that ibnetdiscover writes and ibsim reads."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

SWITCH_PORTS = 36
FAN_OUT = 32
FIRST_PORT_GUID = 0x100001  # ibsim counts from here, two for each adapter
FIRST_SWITCH_GUID = 0x200000
GUIDS_PER_SUBNET = 1 << 32
IBSIM_LIDS, UNICAST_LIDS = 30_720, 49_152  # what its switches hold by default, and at most


@dataclass(frozen=True)
class Topology:
    text: str
    adapters: list[str]  # ibsim's names; adapters[0] is node1
    leaves: dict[str, str]  # each adapter's switch
    port_guids: Optional[list[int]] = None  # where they are known without asking ibsim

    @property
    def ibsim_limits(self) -> list[str]:
        sizes = re.findall(r"^(Switch|Hca|Ca|Rt)\s+(\d+)", self.text, re.MULTILINE)
        switches = sum(kind == "Switch" for kind, _ in sizes)
        ports = sum(int(size) + 1 for _, size in sizes)
        limits = ["-N", str(len(sizes) + 8), "-S", str(switches + 8), "-P", str(ports + 64)]
        return limits + ["-L", str(UNICAST_LIDS)] * (len(sizes) >= IBSIM_LIDS)


def fat_tree(nodes: int, leaf_size: Optional[int] = None, subnet: int = 0) -> Topology:
    """Leaves under pairs of spines and, past 32 leaves, a pair of cores above those.

    A small tree has four leaves, so that there is always one to lose. Trees that differ in
    `subnet` have no GUID in common.
    """
    leaf_size = leaf_size or min(FAN_OUT, max(2, -(-nodes // 4)))
    if not (2 <= nodes <= leaf_size * FAN_OUT * SWITCH_PORTS // 2 and leaf_size <= FAN_OUT):
        raise ValueError(f"no fat tree has {nodes} nodes with {leaf_size} on each leaf")
    adapters = [f"node{n}" for n in range(1, nodes + 1)]
    leaves = {name: f"leaf{index // leaf_size + 1}" for index, name in enumerate(adapters)}
    cables: dict[str, list[tuple[str, int]]] = defaultdict(list, {name: [] for name in adapters})

    def connect(a: str, b: str) -> None:
        cables[a].append((b, len(cables[b]) + 1))
        cables[b].append((a, len(cables[a])))

    for adapter, leaf in leaves.items():
        connect(adapter, leaf)
    for index, leaf in enumerate(dict.fromkeys(leaves.values())):
        for side in (1, 2):
            connect(leaf, f"spine{index // FAN_OUT * 2 + side}")
    spines = [name for name in cables if name.startswith("spine")]
    if len(spines) > 2:
        for spine in spines:
            connect(spine, "core1")
            connect(spine, "core2")

    first_port = subnet * GUIDS_PER_SUBNET + FIRST_PORT_GUID
    first_switch = subnet * GUIDS_PER_SUBNET + FIRST_SWITCH_GUID
    lines = [f"caguid={first_port - 1:#x}", f"switchguid={first_switch:#x}"]
    for name, ends in cables.items():
        lines.append(f'Hca 1 "{name}"' if name in leaves else f'Switch {SWITCH_PORTS} "{name}"')
        lines += [f'[{own}] "{peer}"[{port}]' for own, (peer, port) in enumerate(ends, 1)] + [""]
    guids = [first_port + 2 * index for index in range(nodes)]
    return Topology("\n".join(lines) + "\n", adapters, leaves, guids)


def from_file(path: Path) -> Topology:
    return from_text(path.read_text(errors="replace"), str(path))


def from_text(text: str, source: str = "this text") -> Topology:
    """Adapters cabled on port 1 become node1, node2 and so on, in the text's order."""
    adapter = r'^(?:Hca|Ca)\s+\d+\s+"([^"]+)".*\n\s*\[1\][^"\n]*"([^"]+)"'
    leaves = dict(re.findall(adapter, text, re.MULTILINE))
    if len(leaves) < 2:
        raise ValueError(f"{source} does not describe a fabric of two adapters or more")
    return Topology(text, list(leaves), leaves)
