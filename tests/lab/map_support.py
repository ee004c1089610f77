# SPDX-License-Identifier: MIT
"""What the tests of the fabric map share."""

import contextlib
import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Iterator, Mapping, Optional

import nacl.signing

from lab.rig import Attribute, Daemon, Lab, MapSite, PathRecord, wait_until
from lab.rig.acm import NODELAY, AcmClient
from lab.rig.lease import Lease
from lab.rig.matrix import Matrix, compare_matrix
from lab.rig.topology import FIRST_PORT_GUID

QOS_BY_SERVICE = "qos-ulps\ndefault : {}\nany, service-id 0x1234 : 7\nend-qos-ulps"


def guid_of(number: int) -> int:
    return FIRST_PORT_GUID + 2 * (number - 1)


def published(lab: Lab, *arguments: str) -> MapSite:
    """A site whose first lease is out, and lasts for longer than any test."""
    site = MapSite(lab, ["--lease", "10m", *arguments])
    site.publisher.next_lease()
    return site


def using_the_map(site: MapSite) -> Daemon:
    daemon = site.daemon()
    daemon.wait_for_log("using the fabric map of")
    return daemon


def at_once(client: AcmClient, *ends: str, **hint: Any) -> Optional[PathRecord]:
    """What the daemon answers without the SA."""
    return client.path(*ends, flags=NODELAY, **hint)


def exact(site: MapSite, *variations: Mapping[str, int], **options: Any) -> Matrix:
    """The whole matrix, of which the map must have every path, and no other."""
    lease = site.publisher.lease
    assert lease and not lease.withheld
    matrix = compare_matrix(site, variations or ({},), **options)
    assert matrix.wrong == []
    assert matrix.unanswered == []
    assert matrix.right
    return matrix


def assert_next_lease_is_right(site: MapSite, **options: Any) -> None:
    """Its map may lack the ports that have changed, but not all."""
    site.publisher.next_lease()
    matrix = compare_matrix(site, **options)
    assert matrix.wrong == []
    assert matrix.right


@contextlib.contextmanager
def in_the_middle_of_a_read(site: MapSite, attribute: Attribute) -> Iterator[None]:
    """Holds the publisher once it has asked for the first record of this kind."""
    with site.lab.sa.delay(0.2, node=1, attribute=attribute) as delay:
        with site.publisher.frozen():
            site.lab.opensm.sweep()
            asked = delay.hits
        wait_until(lambda: delay.hits > asked, "the publisher to read")
        site.publisher.freeze()
    yield
    site.publisher.thaw()


def signed(lease: Lease, key_file: Path, **changes: Any) -> bytes:
    seed = bytes.fromhex(key_file.read_text().split()[-1])
    unsigned = replace(lease, **changes).unsigned_file()
    return unsigned + nacl.signing.SigningKey(seed).sign(unsigned).signature


def put(file: Path, data: bytes) -> None:
    draft = file.with_suffix(".new")
    draft.write_bytes(data)
    os.replace(draft, file)


def put_map(folder: Path, data: bytes) -> bytes:
    """Returns its hash."""
    digest = hashlib.sha256(data).digest()
    put(folder / f"{digest.hex()}.map", data)
    return digest
