# SPDX-License-Identifier: MIT
"""The fabric map as a site runs it: a key, publishers with their web servers, and fetchers."""

import time
from pathlib import Path
from typing import Any, Callable, Mapping, Optional

from .daemons import Daemon, merged
from .lab import Lab
from .lease import Lease
from .node import NodeRef
from .opensm import OpenSm
from .paths import MAP_TOOL, built
from .processes import Command, Service
from .waiting import PATIENCE
from .web_server import WebServer

# Seconds. The publisher waits 15 for a table that a restarting SM has lost, and then rests for 60.
LOST_TABLE = 75


class Publisher(Service):
    """`ibresolved-map publish` beside one OpenSM. `server` serves its folder."""

    def __init__(self, opensm: OpenSm, key_file: Path, arguments: Command) -> None:
        node = opensm.node
        own = node.workspace.new_folder(f"publisher-{node.name}")
        self.folder = own / "published"
        self.folder.mkdir()
        self.metrics_file = own / "metrics.prom"
        self.server = WebServer(node.workspace, self.folder)
        command: Command = [
            *(built(MAP_TOOL), "publish", "--key", key_file, "--folder", self.folder),
            *("--runtime-folder", own / "run", "--metrics", self.metrics_file),
            *("--opensm-config", opensm.config_file),
            *arguments,
        ]
        super().__init__(node.workspace, own / "publisher.log", command, node.env)

    @property
    def lease(self) -> Optional[Lease]:
        file = self.folder / "current.lease"
        return Lease.from_file(file.read_bytes()) if file.exists() else None

    def next_lease(
        self, condition: Callable[[Lease], object] = bool, timeout: float = LOST_TABLE + PATIENCE
    ) -> Lease:
        """Wait for a lease that meets the condition, and that the SA agrees with after now."""
        now = time.time() * 1000

        def check() -> Optional[Lease]:
            lease = self.lease
            return lease if lease and lease.agreed_at > now and condition(lease) else None

        return self.wait_until(check, "a lease", timeout)

    def metric(self, name: str) -> float:
        """By the part of its name that follows ibresolved_publisher_.

        A round writes its metrics after its lease, so this waits for the end of a round.
        """
        file, now = self.metrics_file, time.time()
        self.wait_until(lambda: file.exists() and file.stat().st_mtime > now, "new metrics")
        lines = (line.split() for line in file.read_text().splitlines())
        return next(float(w[1]) for w in lines if w[0] == f"ibresolved_publisher_{name}")


class Fetcher(Service):
    """`ibresolved-map fetch`, with a daemon's YAML file."""

    def __init__(self, daemon: Daemon) -> None:
        self.folder = Path(daemon.config["map"]["folder"])
        command: Command = [built(MAP_TOOL), "fetch", "--config", daemon.config_file]
        super().__init__(daemon.workspace, daemon.folder / "fetcher.log", command, {})


class MapSite:
    """Makes a key, and starts a publisher beside the lab's OpenSM.

    With `quick`, the publisher and the nodes poll every 50 ms and not at their defaults.
    `arguments` go to each publisher.
    """

    def __init__(self, lab: Lab, arguments: Command = (), *, quick: bool = True) -> None:
        self.lab = lab
        self.key_file = lab.node(1).workspace.new_folder("map-key") / "map.key"
        keygen: Command = [built(MAP_TOOL), "keygen", "--key", self.key_file]
        self.public_key = lab.node(1).run(keygen).stdout.strip()
        self.publishers: list[Publisher] = []
        self.fetchers: dict[Daemon, Fetcher] = {}
        self._arguments = [*(["--interval", "50ms"] if quick else []), *arguments]
        self._interval = "50ms" if quick else None
        self.publisher = self.add_publisher(lab.opensm)

    def add_publisher(self, opensm: OpenSm) -> Publisher:
        """Daemons that start later get its URL too."""
        publisher = Publisher(opensm, self.key_file, self._arguments)
        publisher.server.start()
        publisher.start()
        self.publishers.append(publisher)
        return publisher

    def daemon(
        self,
        node: NodeRef = 2,
        config: Optional[Mapping[str, Any]] = None,
        *,
        fetch: bool = True,
        **options: Any,
    ) -> Daemon:
        """Start ibresolved and its fetcher. Takes the arguments of Lab.daemon.

        Without `fetch`, it reads the first publisher's folder, as on a shared file system.
        """
        start = options.pop("start", True)
        daemon = self.lab.daemon(node, start=False, **options)
        settings = {
            "urls": [publisher.server.url for publisher in self.publishers],
            "public_keys": [self.public_key],
            "folder": str(daemon.folder / "map" if fetch else self.publisher.folder),
            "interval": self._interval,
        }
        daemon.configure(merged(merged({}, {"map": settings}), config or {}))
        if fetch:
            self.fetchers[daemon] = Fetcher(daemon)
            self.fetchers[daemon].start()
        if start:
            daemon.start()
            daemon.wait_ready()
        return daemon
