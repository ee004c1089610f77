# SPDX-License-Identifier: MIT
"""The files that tell the load generator what to ask for, and what the answers must be."""

import random
import socket
import struct
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Iterable

from lab.rig import Lab, PathRecord

Peer = tuple[str, PathRecord]  # an IP address, and the path to it


def write(lab: Lab, peers: Iterable[Peer]) -> Path:
    return write_wire(lab, ((ip, bytes(replace(path, num_paths=0))) for ip, path in peers))


def write_wire(lab: Lab, peers: Iterable[tuple[str, bytes]]) -> Path:
    """In the layout of peers.hpp, and shuffled, so that no server gains from their order."""
    records = [struct.pack("20s4s", ip.encode(), socket.inet_aton(ip)) + path for ip, path in peers]
    random.Random(len(records)).shuffle(records)
    with tempfile.NamedTemporaryFile(prefix="peers-", dir=lab.folder, delete=False) as file:
        file.write(b"".join(records))
    return Path(file.name)


def from_saquery(lab: Lab, source: int, numbers: Iterable[int]) -> list[Peer]:
    """The SA's paths to these nodes, the source itself apart."""
    gids = dict(line.split() for line in lab.hosts_file.read_text().splitlines())
    paths = {path.dgid: path for path in lab.paths(source)}
    return [(lab.node(n).ip, paths[gids[f"node{n}"]]) for n in numbers if n != source]
