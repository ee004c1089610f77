# SPDX-License-Identifier: MIT
"""A machine with several adapters."""

from typing import Any, Optional, Sequence

from .node import Node

MOST_ADAPTERS = 8  # as in ../standin/link.h


class Host(Node):
    """Programs here see the nodes as ibsim0, ibsim1 and so on, each with one port.

    The nodes may be of one lab, or of several that differ in `subnet`. A host goes wherever a node
    does, and `gid`, `lid` and the like are then its first adapter's.

    On rail R, hostN has the name hostN-ibR and the address 127.(10+R).0.N.
    """

    def __init__(self, adapters: Sequence[Node], number: Optional[int] = None) -> None:
        if not 1 <= len({adapter.guid for adapter in adapters}) == len(adapters) <= MOST_ADAPTERS:
            raise ValueError(f"a host has 1 to {MOST_ADAPTERS} adapters, each with its own GUID")
        first = adapters[0]
        number = number or first.number
        super().__init__(first.workspace, first.relay, number, first.ibsim_name, first.leaf)
        self.adapters = list(adapters)
        self.name = f"host{number}"
        self.names = [f"{self.name}-ib{rail}" for rail in range(len(adapters))]
        self.ips = [f"127.{10 + rail}.0.{number}" for rail in range(len(adapters))]
        self.ip = self.ips[0]
        for rail, adapter in enumerate(adapters[1:], 1):
            self.env[f"IBLAB_RELAY{rail}"] = adapter.env["IBLAB_RELAY"]
            self.env[f"IBLAB_NODE{rail}"] = adapter.env["IBLAB_NODE"]

    @property
    def endpoints(self) -> list[dict[str, Any]]:
        addresses = [[name, ip] for name, ip in zip(self.names, self.ips)]
        addresses[0].append("127.0.0.1")
        return [
            {"device": f"ibsim{rail}", "port": 1, "pkey": "default", "addresses": own}
            for rail, own in enumerate(addresses)
        ]
