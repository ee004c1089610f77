# SPDX-License-Identifier: MIT
"""What `explain` learns from the SA: whether a cached path holds, and paths between other nodes."""

import json
import socket

import pytest

from lab.map_support import guid_of, published, using_the_map
from lab.rig import Attribute
from lab.rig.cli import ask, cli, query, status_now
from lab.rig.fabrics import tree
from lab.rig.waiting import PATIENCE

# node2 sees every port. node3 and node4 meet only in Storage, and node5 and node6 nowhere.
TENANTS = f"""Default=0x7fff : ALL=limited, SELF=full, {guid_of(2):#x}=full, {guid_of(8):#x}=full ;
Storage=0x1 : {guid_of(3):#x}=full, {guid_of(4):#x}=limited ;"""
TWO_PARTITIONS = "Default=0x7fff : ALL=full ;\nStorage=0x1 : ALL=full ;"


@pytest.fixture
def daemon(shared_lab):
    with shared_lab.daemon(2) as daemon:
        yield daemon


def counted(lab, daemon, *words, status=0):
    """The result of `explain`, and how many path queries it cost."""
    before = lab.sa.path_queries(daemon.node)
    result = ask(daemon, "explain", *words, status=status)
    return result, lab.sa.path_queries(daemon.node) - before


def state(daemon, *words, status=0):
    return ask(daemon, "explain", *words, status=status)["check"]["state"]


def over_socket(daemon, **fields):
    request = {"version": 1, "command": "explain", "destination": "node9"} | fields
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(PATIENCE)
        client.connect(str(daemon.runtime_dir / "ibresolved/control"))
        client.sendall(json.dumps(request).encode() + b"\n")
        return json.loads(client.makefile().readline())["result"]


def test_only_an_answer_from_the_cache_is_checked(shared_lab, daemon):
    for destination in "node9", f"lid:{shared_lab.node(10).lid}":
        cold = ask(daemon, "explain", destination)
        assert cold["check"]["state"] == "not_needed"
        assert "check" not in [step["stage"] for step in cold["steps"]]
        warm, queries = counted(shared_lab, daemon, destination)
        assert (warm["check"]["state"], warm["steps"][-1]["stage"]) == ("same", "check")
        assert queries > 0 and warm["cached"] and warm["path"] == warm["check"]["sa"]

    skipped, queries = counted(shared_lab, daemon, "--no-check", "node9")
    assert "check" not in skipped and queries == 0
    assert "not checked with the SA." in cli(daemon, "explain", "--no-check", "node9").stdout
    assert state(daemon, "--no-cache", "node9") == "not_needed"
    own, queries = counted(shared_lab, daemon, daemon.node.ip)
    assert (own["check"]["state"], queries) == ("not_needed", 0)


def test_several_destinations(daemon):
    results = ask(daemon, "explain", "node9", "lid:900", "node10", status=1)["results"]
    assert [result["outcome"] for result in results] == ["success", "no_path", "success"]
    text = cli(daemon, "explain", "node9", "node10").stdout
    assert "\nnode9: LID" in text and "\nnode10: LID" in text


def test_a_path_is_shown_although_the_sa_does_not_confirm_it(shared_lab, daemon):
    path = query(daemon, "node9")["path"]
    with shared_lab.sa.refuse(0x000C, node=2, attribute=Attribute.PATH_RECORD):
        assert "has not confirmed" in cli(daemon, "explain", "node9").stdout
    daemon.reload({"server": {"timeout": "60s"}, "sa": {"timeout": "30s"}})
    with shared_lab.sa.drop(node=2, attribute=Attribute.PATH_RECORD):
        assert "check" not in over_socket(daemon)
        result = over_socket(daemon, no_check=False, timeout_ms=200)
        other = over_socket(daemon, timeout_ms=200, **{"from": "node5"})
    assert (result["check"]["state"], result["path"]) == ("unconfirmed", path)
    assert other["diagnosis"]["code"] == "sa_timeout"


def test_a_changed_lid_or_partition_is_shown_and_repaired(new_lab):
    lab = new_lab(partitions=TWO_PARTITIONS)
    daemon = lab.daemon(2)
    old = lab.node(5).lid
    cli(daemon, "query", "node5", "node6")
    cli(daemon, "query", "--pkey", "0x8001", "node8")

    lab.change_lid(5, 100)
    assert ask(daemon, "explain", "--no-check", "node5")["path"]["dlid"] == old
    cli(daemon, "doctor", "node5", status=1)
    assert query(daemon, "node5")["path"]["dlid"] == old
    text = cli(daemon, "explain", "node5", status=1).stdout
    assert f"dlid {old} -> 100" in text and "node5: path_changed" in text and "repaired" in text
    assert query(daemon, "node5")["path"]["dlid"] == 100

    lab.set_partitions(f"Default=0x7fff : ALL=full ;\nStorage=0x1 : {guid_of(2):#x}=full ;")
    gone = ask(daemon, "explain", "--pkey", "0x8001", "node8", status=1)
    assert (gone["outcome"], gone["path"], gone["diagnosis"]["code"]) == (
        "no_path",
        None,
        "partition",
    )
    assert (gone["check"]["state"], gone["check"]["repaired"]) == ("gone", True)
    cli(daemon, "query", "--pkey", "0x8001", "node8", status=1)

    lab.unlink(6)
    gone = ask(daemon, "explain", "node6", status=1)
    assert (gone["check"]["state"], gone["diagnosis"]["code"]) == ("gone", "absent_or_isolated")


def test_the_map_is_checked_but_not_contradicted_by_other_nodes_paths(lab):
    site = published(lab)
    daemon = using_the_map(site)
    for destination in "node5", f"lid:{lab.node(6).lid}":
        assert state(daemon, destination) == "same"

    with site.publisher.frozen():
        lab.change_lid(5, 100)
        assert ask(daemon, "explain", "--from", "node3", "node5")["path"]["dlid"] == 100
        port_map = status_now(daemon)["ports"][0]["map"]
        assert (port_map["state"], port_map["mismatches"]) == ("in_use", 0)
        check = ask(daemon, "explain", "node5", status=1)["check"]
        assert (check["fields"], check["repaired"]) == (["dlid"], True)
        assert query(daemon, "node5")["path"]["dlid"] == 100


def test_a_path_from_a_multicast_group_may_be_slower_than_the_sas(lab):
    config = {
        "multicast": {"min_mtu": 1024},
        "addresses": {"hosts_file": None, "system_resolver": False},
    }
    daemon = lab.daemon(2, config | {"paths": {"source": "multicast"}})
    for each in daemon, lab.daemon(3, config):
        each.wait_for_multicast()
    check = ask(daemon, "explain", "node3")["check"]
    assert check["state"] == "same" and check["cached"]["mtu_bytes"] < check["sa"]["mtu_bytes"]


def test_paths_through_a_router(new_lab, tmp_path):
    cabling = tree(8, 4, 2)
    cabling.connect("router1", "leaf1")
    (routes := tmp_path / "routes").write_text("* *\n")
    options = {"prefix_routes_file": routes}
    lab = new_lab(fabric=cabling.topology(), partitions=TENANTS, opensm_options=options)
    daemon, far = lab.daemon(2), "gid:fec0:0:0:7::5"
    assert [state(daemon, far) for _ in range(2)] == ["not_needed", "same"]
    cli(daemon, "explain", "--from", "node8", far)
    assert (
        "path from it to the router"
        in cli(daemon, "explain", "--from", "node3", far, status=1).stdout
    )
    assert (
        ask(daemon, "explain", "--from", far, "node3", status=1)["diagnosis"]["code"]
        == "absent_host"
    )


def test_the_path_between_two_other_nodes_is_the_sas_and_is_not_kept(shared_lab, daemon):
    host, peer = shared_lab.node(5), shared_lab.node(9)
    expected = shared_lab.path(host, peer)
    for ends in (
        ("node5", peer.ip),
        (host.ip, f"lid:{peer.lid}"),
        (f"gid:{host.gid}", "node9"),
        (f"lid:{host.lid}", f"gid:{peer.gid}"),
    ):
        result = ask(daemon, "explain", "--from", *ends)
        assert result["from"] == {"host": ends[0], "sa_queries": 1}
        for field in "sgid", "dgid", "slid", "dlid", "sl":
            assert result["path"][field] == getattr(expected, field)
    cli(daemon, "explain", "-s", daemon.node.ip, "--from", "node2", "node9")
    cache = status_now(daemon)["cache"]
    assert cache["paths"] == cache["shared_table"] == 0

    advice = cli(daemon, "explain", "-s", "node5", "node9", status=1).stdout
    assert "explain --from node5 node9" in advice and "ip route" not in advice
    with shared_lab.sa.refuse(0x000C, node=2, attribute=Attribute.PATH_RECORD):
        refused = ask(daemon, "explain", "--from", "node5", "node9", status=1)
    assert refused["diagnosis"]["code"] == "sa_refused"


def test_why_two_other_nodes_have_no_path(new_lab):
    lab = new_lab(partitions=TENANTS)
    lab.unlink(7)
    quick = {"multicast": {"enabled": False}, "addresses": {"system_resolver": False}}
    full, limited = lab.daemon(2, quick), lab.daemon(5, quick)
    assert ask(full, "explain", "--from", "node3", "node4")["path"]["pkey"] == "0x8001"
    cli(full, "explain", "--pkey", "1", "--from", "node4", "node3")

    for daemon, words, code, queries in (
        (full, "nobody node4", "unknown_host", 0),
        (full, "node3 nobody", "unknown_destination", 0),
        (full, "node7 node3", "absent_host", 3),
        (full, "node3 lid:900", "absent_destination", 3),
        (full, "node5 node6", "isolated", 3),
        (full, "node5 node6 --pkey 1 --service-id 7", "isolated", 5),
        (full, "node3 node4 --pkey 0xffff", "partition", 4),
        (full, f"{lab.node(3).ip} node4", "partition", 4),
        (full, "node3 node4 --source node6", "no_source", 0),
        # These paths exist, but the SA keeps them from a node that is a stranger to either end.
        (limited, "node3 node4", "absent_or_hidden_host", 3),
        (limited, "node8 node4", "absent_or_hidden_destination", 3),
    ):
        result = ask(daemon, "explain", "--from", *words.split(), status=1)
        assert (result["diagnosis"]["code"], result["from"]["sa_queries"]) == (code, queries), words
