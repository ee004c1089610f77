# SPDX-License-Identifier: MIT
"""The nodes whose daemons are soaked, and what each of them promises."""

from dataclasses import dataclass, field
from typing import Any, Iterable, Sequence

from lab.rig import Attribute, Daemon, Lab, MapSite

from .client import KINDS
from .history import History, Promise

PLAIN, MAPPED, MAP_ONLY = HOME_NODES = 2, 5, 6  # on the master's leaf, which stays

MAX_AGE, LEASE, SERVE_STALE, PATIENCE = 1, 2, 2, 10  # seconds


@dataclass
class Home:
    name: str
    daemon: Daemon
    promise: Promise
    kinds: Iterable[str]  # of clients
    uses_map: bool = False
    reaches_sa: bool = True
    history: History = field(default_factory=History)

    @property
    def number(self) -> int:
        return self.daemon.node.number


def _config(max_age: int, serve_stale: int) -> dict[str, Any]:
    ages = {"max_age": f"{max_age}s", "serve_stale": f"{serve_stale}s", "failure_age": "200ms"}
    return {"paths": ages, "sa": {"timeout": "500ms"}}


def start_homes(lab: Lab, site: MapSite) -> Sequence[Home]:
    """A client cannot tell where an answer came from, so the last node's path queries are all lost.

    Its every answer is then the map's, and with its long max_age, only the lease limits their age.
    """
    lab.sa.drop(node=MAP_ONLY, attribute=Attribute.PATH_RECORD)
    return [
        Home(
            "no map",
            lab.daemon(PLAIN, _config(MAX_AGE, SERVE_STALE)),
            Promise(MAX_AGE, SERVE_STALE, PATIENCE),
            KINDS,
        ),
        Home(
            "map and SA",
            site.daemon(MAPPED, _config(LEASE, SERVE_STALE)),
            Promise(LEASE, SERVE_STALE, PATIENCE),
            KINDS,
            uses_map=True,
        ),
        Home(
            "map alone",
            site.daemon(MAP_ONLY, _config(max_age=600, serve_stale=0)),
            Promise(LEASE, 0, PATIENCE),
            ["unix", "library"],
            uses_map=True,
            reaches_sa=False,
        ),
    ]
