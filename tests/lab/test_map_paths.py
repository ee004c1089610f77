# SPDX-License-Identifier: MIT
"""The SA's whole matrix against the daemons' answers from the fabric map. None may differ."""

import collections
import random
import re

import pytest
import zstandard

from lab.map_support import exact, guid_of, published, put, put_map, signed
from lab.rig.fabrics import QDR_4X, Cabling, random_fabric, tree
from lab.rig.matrix import compare_matrix

RDMA_CM_PORT_7471 = 0x0106_0000 + 7471
QOS = """
qos-levels
    qos-level
        name: default
        sl: 1
    end-qos-level
    qos-level
        name: small
        sl: 2
        mtu-limit: 3
    end-qos-level
    qos-level
        name: slow
        sl: 5
        rate-limit: 6
        packet-life: 12
    end-qos-level
end-qos-levels
qos-match-rules
    qos-match-rule
        service-id: 0x1234
        qos-level-name: slow
    end-qos-match-rule
    qos-match-rule
        qos-class: 7
        qos-level-name: slow
    end-qos-match-rule
    qos-match-rule
        pkey: 0x11
        qos-level-name: small
    end-qos-match-rule
end-qos-match-rules
"""


def uneven_tree(nodes=16):
    return tree(nodes, 4, 2, slow_links=2, slow_hosts=range(3, nodes, 5)).topology()


def partitions(nodes, seed=1):
    dice = random.Random(seed)
    text = "Default=0x7fff : ALL=full ;\n"
    for pkey, sl in (0x11, 3), (0x22, 4):
        members = dice.sample(range(2, nodes + 1), nodes // 2)
        kinds = ["full", "limited", "limited"]
        listed = ",\n".join(f"{guid_of(n):#x}={kinds[i % 3]}" for i, n in enumerate(members))
        text += f"P{pkey}={pkey:#x}, sl={sl} :\n{listed} ;\n"
    return text


def test_slow_links_slow_hosts_and_mixed_mtus(new_lab):
    matrix = exact(published(new_lab(fabric=uneven_tree(), mixed_mtus=True)))
    assert len(matrix.right) == 2 * 16 * 16
    assert len(matrix.values("rate")) == 3
    assert len(matrix.values("mtu")) == 3


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["minhop", "updn", "dnup", "ftree", "sssp"])
def test_each_engine_that_is_understood(new_lab, engine):
    fabric = tree(16, 2, 2, pod_size=4, cores=2, slow_links=3, slow_hosts=[4]).topology()
    lab = new_lab(fabric=fabric, opensm_args=["-R", engine])
    assert f"{engine} tables configured on all switches" in lab.opensm.log
    assert len(exact(published(lab)).values("rate")) == 3


@pytest.mark.slow
def test_lmc_2(new_lab):
    matrix = exact(published(new_lab(fabric=uneven_tree(), lmc=2)))
    rates = collections.defaultdict(set)
    for path in matrix.right:
        rates[path.sgid, path.dgid].add(path.rate)
    assert len(matrix.values("dlid")) == len(matrix.values("slid")) == 4 * 16
    assert any(len(of_one_pair) > 1 for of_one_pair in rates.values())


@pytest.mark.slow
def test_partitions_with_limited_members(new_lab):
    matrix = exact(published(new_lab(fabric=uneven_tree(), partitions=partitions(16))))
    assert matrix.values("pkey") == {0xFFFF, 0x11, 0x8011, 0x22, 0x8022}
    assert matrix.absent > 0


def test_qos_by_service_class_and_partition(new_lab):
    site = published(new_lab(fabric=uneven_tree(8), qos=QOS, partitions=partitions(8)))
    unnamed = {"service_id": RDMA_CM_PORT_7471}, {"qos_class": 6}
    assert exact(site, {}, *unnamed).values("sl") == {1, 2}

    named = compare_matrix(site, [{"service_id": 0x1234}, {"qos_class": 7}], site.lab.nodes[:3])
    assert named.unanswered and not named.right and not named.wrong


@pytest.mark.slow
def test_an_sl_that_the_links_drop(new_lab):
    """OpenSM has no path with such an SL, but for that from a port to itself."""
    options = {"qos_sl2vl": "0,1,15,3,4,5,6,7,0,1,2,3,4,5,6,7"}
    lab = new_lab(8, qos=QOS, partitions=partitions(8), opensm_options=options)
    matrix = compare_matrix(published(lab))
    assert not matrix.wrong
    assert matrix.values("sl") == {1}


@pytest.mark.slow
def test_leaves_without_a_route_between_them(new_lab, tmp_path):
    """The way from leaf1 to leaf3 goes down and up again, which updn forbids."""
    cabling = tree(12, 4, 0)
    for leaf, spine in (1, 1), (2, 1), (2, 2), (3, 2):
        cabling.connect(f"leaf{leaf}", f"spine{spine}")
    roots = tmp_path / "roots"
    roots.write_text("0x200003\n0x200004\n")
    lab = new_lab(fabric=cabling.topology(), opensm_args=["-R", "updn", "-a", str(roots)])
    assert exact(published(lab)).absent == 2 * 2 * 4 * 4


@pytest.mark.slow
def test_a_route_that_is_missing_in_one_direction(new_lab, tmp_path):
    tables = tmp_path / "tables"
    lab = new_lab(fabric=uneven_tree(), opensm_args=["-R", "file", "-U", str(tables)])
    switches = re.split(r"(?=Unicast lids)", lab.node(1).run(["dump_fts"]).stdout)
    to_node9 = re.compile(rf"^({lab.node(9).lid:#06x}) \d+", re.MULTILINE)
    cut = [to_node9.sub(r"\1 000", s) if "(leaf2)" in s.split("\n")[0] else s for s in switches]
    tables.write_text(re.sub(r"^ +(Lid|Port) .*\n|^\d+ valid.*\n", "", "".join(cut), flags=re.M))
    lab.opensm.sweep()
    assert exact(published(lab, "--accept-engine", "file")).absent == 2 * 2 * 4


@pytest.mark.slow
def test_routers_and_adapters_with_two_ports(new_lab):
    cabling = tree(12, 4, 2, slow_links=1)
    cabling.connect("node2", "leaf3", QDR_4X)
    cabling.connect("node5", "leaf2")
    cabling.connect("router1", "leaf1", QDR_4X)
    cabling.connect("router1", "spine1_2")
    matrix = exact(published(new_lab(fabric=cabling.topology())))
    assert len(matrix.values("dgid")) == 12 + 4


@pytest.mark.slow
def test_two_adapters_back_to_back(new_lab):
    cabling = Cabling()
    cabling.connect("node1", "node2")
    assert len(exact(published(new_lab(fabric=cabling.topology()))).right) == 2 * 2 * 2


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 5))
def test_a_random_fabric(new_lab, seed):
    lab = new_lab(
        fabric=random_fabric(seed, 16, 3 + 2 * seed).topology(),
        lmc=seed % 2,
        mixed_mtus=True,
        partitions=partitions(16, seed),
        qos=QOS if seed > 2 else None,
    )
    assert len(exact(published(lab)).values("rate")) > 2


def test_a_map_built_without_the_routes_is_caught(new_lab):
    site = published(new_lab(fabric=uneven_tree(12)))
    folder, lease = site.publisher.folder, site.publisher.lease
    file = (folder / lease.map_name).read_bytes()
    content = zstandard.ZstdDecompressor().decompressobj().decompress(file[12:])
    routes_at = 4 + int.from_bytes(content[:4], "big")
    commonest = collections.Counter(filter(None, content[routes_at:])).most_common(1)[0][0]
    blind = content[:routes_at] + bytes(commonest if kind else 0 for kind in content[routes_at:])
    with site.publisher.frozen():
        digest = put_map(folder, file[:12] + zstandard.compress(blind))
        put(folder / "current.lease", signed(lease, site.key_file, map_hash=digest))
        verify = ["ibresolved-map", "verify", "--sa-percent", "100", folder]
        verdict = site.lab.node(2).run(verify, check=False)
        matrix = compare_matrix(site)
    assert matrix.wrong and all(ours.rate != truth.rate for _, ours, truth in matrix.wrong)
    assert verdict.returncode == 1
    assert "Differs: the map says" in verdict.stdout
