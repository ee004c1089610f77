# SPDX-License-Identifier: MIT
"""Drives the real kernel's InfiniBand stack in a QEMU guest."""

from .acme import Counters, ask, counters, own_addresses
from .addrinfo import AF_IB, Lookup, addrinfo
from .fabric import DEFAULT, SECOND, SECOND_RAIL, Fabric, Layout, Network
from .guest import Guest
from .ibacm import start_ibacm
from .ibresolved import SHIM, start_ibresolved
from .node import CommandFailed, Job, Node, Result, wait_until
from .opensm import OpenSM
from .paths import BUILD, REPOSITORY, probe
from .port import PathRecord, Port
from .rxe import RXE_ADDRESS, rxe
from .tap import ConnectRequest, PathQuery, Tap, Traffic
from .transfers import rdma_client_and_server, rping
from .vm import GuestError

__all__ = [
    "AF_IB",
    "BUILD",
    "DEFAULT",
    "REPOSITORY",
    "RXE_ADDRESS",
    "SECOND",
    "SECOND_RAIL",
    "SHIM",
    "CommandFailed",
    "ConnectRequest",
    "Counters",
    "Fabric",
    "Guest",
    "GuestError",
    "Job",
    "Layout",
    "Lookup",
    "Network",
    "Node",
    "OpenSM",
    "PathQuery",
    "PathRecord",
    "Port",
    "Result",
    "Tap",
    "Traffic",
    "addrinfo",
    "ask",
    "counters",
    "own_addresses",
    "probe",
    "rdma_client_and_server",
    "rping",
    "rxe",
    "start_ibacm",
    "start_ibresolved",
    "wait_until",
]
