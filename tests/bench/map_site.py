# SPDX-License-Identifier: MIT
"""A publisher, and nodes that use its map, for as long as one measurement takes."""

import contextlib
import time
from typing import Any, Iterable, Iterator, Mapping, Optional

from lab.rig import Daemon, Lab, MapSite

from .contestants import Plan, cpu_seconds

IN_USE = "using the fabric map of"


@contextlib.contextmanager
def publishing(lab: Lab, plan: Plan) -> Iterator[MapSite]:
    """It yields once there is a map with paths."""
    site = MapSite(lab, quick=not plan.map_defaults)
    try:
        if reason := site.publisher.next_lease().withheld:
            raise RuntimeError(f"the publisher gives no paths: {reason}")
        yield site
    finally:
        site.publisher.kill()
        site.publisher.server.kill()


@contextlib.contextmanager
def map_daemons(
    site: MapSite, nodes: Iterable[int], config: Optional[Mapping[str, Any]] = None
) -> Iterator[list[Daemon]]:
    """Each has a fetcher of its own. It yields once all use the map."""
    with contextlib.ExitStack() as stack:
        daemons = []
        for node in nodes:
            daemons.append(stack.enter_context(site.daemon(node, config)))
            stack.callback(site.fetchers[daemons[-1]].kill)
        for daemon in daemons:
            daemon.wait_for_multicast()
            daemon.wait_for_log(IN_USE)
        yield daemons


def sm_cpu_percent(lab: Lab, seconds: float) -> float:
    """OpenSM's share of one core over the coming seconds."""
    began, used = time.monotonic(), cpu_seconds(lab.opensm.pid)
    time.sleep(seconds)
    return 100 * (cpu_seconds(lab.opensm.pid) - used) / (time.monotonic() - began)
