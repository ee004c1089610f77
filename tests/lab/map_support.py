# SPDX-License-Identifier: MIT
"""What the tests of the fabric map share."""

import hashlib
import os
from dataclasses import replace

import nacl.signing

from lab.rig import MapSite
from lab.rig.acm import NODELAY
from lab.rig.matrix import compare_matrix

QOS_BY_SERVICE = "qos-ulps\ndefault : {}\nany, service-id 0x1234 : 7\nend-qos-ulps"


def guid_of(number):
    return 0x100001 + 2 * (number - 1)


def published(lab, *arguments):
    """A site whose first lease is out, and lasts for longer than any test."""
    site = MapSite(lab, ["--lease", "10m", *arguments])
    site.publisher.next_lease()
    return site


def using_the_map(site, node=2, config=None, **options):
    daemon = site.daemon(node, config, **options)
    daemon.wait_for_log("using the fabric map of")
    return daemon


def at_once(client, *ends, **hint):
    """What the daemon answers without the SA."""
    return client.path(*ends, flags=NODELAY, **hint)


def exact(site, *variations, **options):
    """The whole matrix, of which the map must have every path, and no other."""
    assert not site.publisher.lease.withheld
    matrix = compare_matrix(site, variations or [{}], **options)
    assert matrix.wrong == []
    assert matrix.unanswered == []
    assert matrix.right
    return matrix


def signed(lease, key_file, **changes):
    seed = bytes.fromhex(key_file.read_text().split()[-1])
    unsigned = replace(lease, **changes).unsigned_file()
    return unsigned + nacl.signing.SigningKey(seed).sign(unsigned).signature


def put(file, data):
    draft = file.with_suffix(".new")
    draft.write_bytes(data)
    os.replace(draft, file)


def put_map(folder, data):
    """Returns its hash."""
    digest = hashlib.sha256(data).digest()
    put(folder / f"{digest.hex()}.map", data)
    return digest
