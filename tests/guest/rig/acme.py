# SPDX-License-Identifier: MIT
"""Questions to a node's daemon, ours or ibacm, through Debian's ib_acme."""

import re
from typing import NamedTuple

from .node import Node
from .port import PathRecord, Port


class Counters(NamedTuple):
    error: int
    resolve: int
    no_data: int
    address_query: int
    address_cache: int
    route_query: int
    route_cache: int


def ask(node: Node, destination: str | Port, source: str | Port | None = None) -> PathRecord | None:
    """The path to a name, an IP address or a port's GID; None if the daemon refuses."""
    if isinstance(destination, Port):
        kind = "g"
    else:
        kind = "i" if re.fullmatch(r"[\d.]+|.*:.*", destination) else "n"
    command = ["ib_acme", "-f", kind]
    for flag, end in ("-d", destination), ("-s", source):
        if end:
            command += [flag, end.gid if isinstance(end, Port) else end]
    result = node.run(command, check=False)
    if "Path information" not in result.stdout:
        assert re.search(r"ib_acm_resolve_\w+ failed", result.output), result
        return None
    fields = dict(re.findall(r"^  ([\w ]+): (\S+)$", result.stdout, re.MULTILINE))
    numbers = "slid", "dlid", "pkey", "sl", "mtu", "rate", "packet lifetime"
    return PathRecord(fields["sgid"], fields["dgid"], *(int(fields[name], 0) for name in numbers))


def counters(node: Node, endpoint: int | None = 1) -> Counters:
    """Endpoint 1 is the first port's default partition; None gives the totals."""
    row = node.run(["ib_acme", f"-P{endpoint or ''}"]).stdout.splitlines()[1]
    return Counters(*map(int, row.split(",")[1:]))


def own_addresses(node: Node, endpoint: int = 1) -> set[str]:
    """Endpoints count through the first port's partitions, and then the next port's."""
    row = node.run(["ib_acme", f"-e{endpoint}"]).stdout.splitlines()[1]
    return set(row.split(",")[6:])
