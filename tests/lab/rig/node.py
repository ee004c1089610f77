# SPDX-License-Identifier: MIT
"""One adapter of the fabric."""

import enum
import os
import struct
from dataclasses import dataclass
from typing import Any, Optional, Union

from .endpoints import GSI_QKEY, Events, SaClient, UdPeer, gid_text
from .paths import SEARCH_PATH, STANDIN
from .processes import Workspace
from .relay import Relay
from .sa import Attribute, Method
from .shell import Shell
from .waiting import wait_until

NodeRef = Union["Node", int, str]  # a node, its number or its name

PKEY_TABLE_SIZE = 64


class PortState(enum.IntEnum):
    DOWN = 1
    INIT = 2
    ARMED = 3
    ACTIVE = 4


@dataclass(frozen=True)
class Port:
    state: PortState
    lid: int
    lmc: int
    sm_lid: int
    sm_sl: int
    prefix: int
    pkeys: list[int]  # the whole table; unused entries are 0
    guids: list[int]  # likewise


class Node(Shell):
    """Programs that `run` and `popen` start here see the adapter as ibsim0, port 1.

    These variables change what they see:

    IBLAB_NO_VERBS      ibv_open_device fails.
    IBLAB_NO_NET_RAW    names a file. While it exists, ibv_modify_qp refuses a Q_Key, as it does
                        ibacm's without CAP_NET_RAW.
    IBLAB_NO_AF_IB      librdmacm's probe for AF_IB fails.
    IBLAB_EXTRA_DEVICE  names one more device: "smi0" has no QP1; any other cannot be opened.
    IBLAB_READINGS      names a file that lists each reading of a device. Locking it holds them up.
    IBLAB_FIRMWARE      is the same for ibv_create_qp, ibv_destroy_qp and ibv_close_device.
    """

    def __init__(
        self, workspace: Workspace, relay: Relay, number: int, ibsim_name: str, leaf: str
    ) -> None:
        inherited = {k: v for k, v in os.environ.items() if k != "NOTIFY_SOCKET"}
        lab = {
            "PATH": SEARCH_PATH,
            "LD_PRELOAD": str(STANDIN),
            "IBLAB_RELAY": str(relay.path),
            "IBLAB_NODE": ibsim_name,
            # ASan wants to be the first library, but the stand-in replaces nothing of libc's.
            "ASAN_OPTIONS": "verify_asan_link_order=0:" + os.environ.get("ASAN_OPTIONS", ""),
        }
        super().__init__(workspace, inherited | lab)
        self.relay = relay
        self.number = number
        self.name = f"node{number}"
        self.ip = node_ip(number)
        self.ibsim_name = ibsim_name
        self.leaf = leaf  # the name of its switch
        self.adapters = [self]  # a Host has more

    def __repr__(self) -> str:
        return self.name

    @property
    def endpoints(self) -> list[dict[str, Any]]:
        """For the YAML file of a daemon here."""
        addresses = [self.name, "127.0.0.1", self.ip]
        return [{"device": "ibsim0", "port": 1, "pkey": "default", "addresses": addresses}]

    @property
    def port(self) -> Port:
        """The port as it is now."""
        numbers = [int(word) for word in self.relay.command("port", self.ibsim_name).split()]
        _, prefix, state, _, lid, lmc, sm_lid, sm_sl, _, _, _, _, _, *tables = numbers
        pkeys, guids = tables[:PKEY_TABLE_SIZE], tables[PKEY_TABLE_SIZE:]
        return Port(PortState(state), lid, lmc, sm_lid, sm_sl, prefix, pkeys, guids)

    @property
    def lid(self) -> int:
        return self.port.lid

    @property
    def guid(self) -> int:
        return self.port.guids[0]

    @property
    def gid(self) -> str:
        port = self.port
        return gid_text(port.prefix << 64 | port.guids[0])

    @property
    def groups(self) -> dict[str, int]:
        """The multicast groups it has joined since it last had to reregister, and their LIDs."""
        words = self.relay.command("groups", self.ibsim_name).split()
        return dict(zip(words[::2], map(int, words[1::2])))

    @property
    def multicast_listeners(self) -> int:
        """How many of its queue pairs are attached to one of those groups."""
        return int(self.relay.command("listeners", self.ibsim_name))

    def events(self) -> Events:
        return Events(self)

    def sa_client(self, *, reports: bool = False, oracle: bool = False) -> SaClient:
        return SaClient(self, reports, oracle)

    def ud_peer(self, pkey: Optional[int] = None, qkey: int = GSI_QKEY) -> UdPeer:
        return UdPeer(self, pkey, qkey)

    def add_alias_guid(self, guid: int, index: int = 1) -> str:
        """Have the SM put `guid` in the port's GID table. Returns the new GID."""
        block, place = divmod(index, 8)
        record = struct.pack(f">HB5x{place * 8}xQ", self.lid, block, guid)
        with self.sa_client(oracle=True) as client:
            client.ask(Method.SET, Attribute.GUID_INFO_RECORD, record, 0b11 | 1 << 4 + place)
        wait_until(lambda: self.port.guids[index] == guid, f"the alias GUID of {self}")
        return gid_text(self.port.prefix << 64 | guid)


def node_ip(number: int) -> str:
    return f"127.1.{number // 256}.{number % 256}"
