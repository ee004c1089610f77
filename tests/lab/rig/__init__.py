# SPDX-License-Identifier: MIT
"""A simulated InfiniBand fabric, with a real OpenSM, on which unmodified programs run.

    with Lab(nodes=64) as lab:
        daemon = lab.daemon(2)
        daemon.run(["resolve-cli", "query", lab.node(9).ip])
        expected = lab.path(2, 9)

ibsim answers the SM's SMPs. lab-relay (../relay) plays every node's kernel and carries all other
traffic, and a preloaded library (../standin) connects libibumad's and libibverbs' calls to it.
"""

from . import acm
from .acm import AcmStatus
from .daemons import Daemon, Ibacm
from .endpoints import Datagram, Event, Mad
from .host import Host
from .lab import Lab
from .map_site import MapSite
from .node import Node, PortState
from .oracle import PathRecord
from .paths import BUILD
from .rail_site import RailSite
from .sa import Attribute, Method, Status
from .sandbox import Sandbox, Unavailable
from .waiting import wait_until

__all__ = [
    "BUILD",
    "AcmStatus",
    "Attribute",
    "Daemon",
    "Datagram",
    "Event",
    "Host",
    "Ibacm",
    "Lab",
    "Mad",
    "MapSite",
    "Method",
    "Node",
    "PathRecord",
    "PortState",
    "RailSite",
    "Sandbox",
    "Status",
    "Unavailable",
    "acm",
    "wait_until",
]
