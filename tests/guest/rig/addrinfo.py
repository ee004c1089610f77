# SPDX-License-Identifier: MIT
"""What stock librdmacm resolves, through probes/addrinfo_probe.c."""

import json
from dataclasses import dataclass
from typing import Any

from .node import Environment, Node
from .paths import probe
from .port import PathRecord

AF_IB = 27


@dataclass(frozen=True)
class Lookup:
    entries: list[dict[str, Any]]  # of rdma_getaddrinfo, as the probe prints them
    paths: list[PathRecord]  # the first entry's ai_route
    route: PathRecord | None  # after rdma_resolve_route
    device: str | None
    error: str | None  # the call that failed


def addrinfo(node: Node, host: str, *options: object, env: Environment = None) -> Lookup:
    """Options: --source IP, --service PORT, --flags RAI_BITS, --timeout MS, --no-route."""
    report = json.loads(node.run([probe("addrinfo-probe"), *options, host], env=env).stdout)
    entries = report["entries"]
    return Lookup(
        entries=entries,
        paths=[PathRecord(**path) for entry in entries[:1] for path in entry["paths"]],
        route=PathRecord(**report["route"]) if "route" in report else None,
        device=report.get("device"),
        error=report.get("error"),
    )
