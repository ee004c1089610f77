# SPDX-License-Identifier: MIT
"""Ways to keep new leases from the nodes. Each lasts for its `with` block."""

import contextlib
import random
from typing import Iterable, Iterator

from lab.rig import MapSite
from lab.rig.processes import Service


@contextlib.contextmanager
def _dead(services: Iterable[Service]) -> Iterator[None]:
    victims = list(services)
    for service in victims:
        service.kill()
    yield
    for service in victims:
        service.start()


class MapOutages:
    def __init__(self, site: MapSite, dice: random.Random) -> None:
        self._site, self._random = site, dice

    def kill_publisher(self) -> contextlib.AbstractContextManager[None]:
        return _dead([self._site.publisher])

    def kill_fetchers(self) -> contextlib.AbstractContextManager[None]:
        return _dead(self._site.fetchers.values())

    def stop_web_server(self) -> contextlib.AbstractContextManager[None]:
        return _dead([self._site.publisher.server])

    def stall_web_server(self) -> contextlib.AbstractContextManager[None]:
        return self._site.publisher.server.frozen()

    @contextlib.contextmanager
    def damage_files(self) -> Iterator[None]:
        """Flips a bit in each file on the nodes. A running fetcher would soon replace them."""
        with contextlib.ExitStack() as stack:
            for fetcher in self._site.fetchers.values():
                stack.enter_context(fetcher.frozen())
                for file in sorted(fetcher.folder.iterdir()):
                    if file.suffix in (".lease", ".map"):
                        damaged = bytearray(file.read_bytes())
                        damaged[self._random.randrange(len(damaged))] ^= 1
                        file.write_bytes(damaged)
            yield
