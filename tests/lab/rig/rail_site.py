# SPDX-License-Identifier: MIT
"""Hosts that have an adapter on each of several rails, as GPU nodes do."""

from typing import Any, Callable, Mapping, Optional

from .daemons import Daemon, merged
from .host import Host
from .lab import Lab
from .oracle import PathRecord
from .sandbox import Sandbox, UserNamespace

FIRST_OWN_PREFIX = 0xFEC0_0000_0000_0001


class RailSite:
    """host1, host2 and so on. `new_lab` starts each subnet, with `lab_options`, and must close it.

    Rail R is on subnet R % `subnets`. The subnets have the same LIDs, and all have the prefix
    fe80:: unless `own_prefixes` is set. No host runs an SM.
    """

    def __init__(
        self,
        new_lab: Callable[..., Lab],
        *,
        hosts: int = 3,
        rails: int = 8,
        subnets: int = 1,
        own_prefixes: bool = False,
        **lab_options: Any,
    ) -> None:
        nodes = 1 + hosts * len(range(0, rails, subnets))
        self.subnets = []
        for subnet in range(subnets):
            prefix = {"subnet_prefix": hex(FIRST_OWN_PREFIX + subnet) if own_prefixes else None}
            options = merged(lab_options, {"opensm_options": prefix})
            self.subnets.append(new_lab(nodes, subnet=subnet, **options))
        self.labs = [self.subnets[rail % subnets] for rail in range(rails)]  # by rail
        self.hosts = [
            Host(
                [lab.node(1 + rail // subnets * hosts + n) for rail, lab in enumerate(self.labs)], n
            )
            for n in range(1, hosts + 1)
        ]

        folder = self.labs[0].folder
        self.hosts_file = folder / "rails.data"  # the daemon's: the GID of each rail's IP address
        self.etc_hosts = folder / "etc-hosts"  # hostN-ibR has one address, and hostN has them all
        with self.hosts_file.open("w") as gids, self.etc_hosts.open("w") as names:
            print("127.0.0.1 localhost", file=names)
            for host in self.hosts:
                for adapter, name, ip in zip(host.adapters, host.names, host.ips):
                    print(ip, adapter.gid, file=gids)
                    print(ip, name, host.name, file=names)

    def host(self, number: int) -> Host:
        return self.hosts[number - 1]

    def sandbox(self, number: int = 1, users: Optional[UserNamespace] = None) -> Sandbox:
        """A host's own network, where the IP route to a rail has that rail's source address.

        Its system resolver knows the names in `etc_hosts`, and no others.
        """
        host = self.host(number)
        sandbox = Sandbox(host, network=True, users=users)
        addresses = "".join(f"address add {ip}/24 dev lo\n" for ip in host.ips)
        sandbox.run(["ip", "-batch", "-"], input=addresses)
        sandbox.use_etc_hosts(self.etc_hosts)
        return sandbox

    def daemon(
        self,
        number: int = 1,
        config: Optional[Mapping[str, Any]] = None,
        *,
        sandbox: Sandbox | bool = False,
        **options: Any,
    ) -> Daemon:
        """Like Lab.daemon. Names, and the choice of a rail by IP route, need the sandbox."""
        config = {"addresses": {}, **(config or {})}
        config["addresses"] = {"hosts_file": str(self.hosts_file), **config["addresses"]}
        place = self.sandbox(number) if sandbox is True else sandbox
        return self.labs[0].daemon(self.host(number), config, sandbox=place, **options)

    def path(
        self, source: int, destination: int, rail: int, **fields: int | str | None
    ) -> Optional[PathRecord]:
        """What that rail's SA says of two hosts. Takes the fields of Lab.paths."""
        near, far = (self.host(number).adapters[rail] for number in (source, destination))
        return self.labs[rail].path(near, far, **fields)

    def path_queries(self, number: int = 1) -> list[int]:
        """How many each of a host's adapters has sent."""
        adapters = self.host(number).adapters
        return [lab.sa.path_queries(adapter) for lab, adapter in zip(self.labs, adapters)]
