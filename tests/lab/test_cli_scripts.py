# SPDX-License-Identifier: MIT
"""What resolve-cli gives to scripts: the local end of a path, --port, --field and `env`."""

import json
import re

import pytest

from lab.rig.cli import ask, cli, query
from lab.rig.fabrics import tree

PARTITIONS = """
Default=0x7fff : ALL=full ;
Storage=0x12 : ALL=both ;
Guests=0x13 : ALL=full, 0x100003=limited ;
"""
# node6 has an SL of its own, and node7 and node8 have smaller MTUs.
QOS = """
port-groups
  port-group
    name: far
    port-guid: 0x10000b
  end-port-group
  port-group
    name: narrow
    port-guid: 0x10000d
  end-port-group
  port-group
    name: narrowest
    port-guid: 0x10000f
  end-port-group
end-port-groups
qos-levels
{levels}
end-qos-levels
qos-match-rules
{rules}
end-qos-match-rules
"""
LEVELS = {"DEFAULT": (3, 4), "far": (5, 4), "narrow": (3, 3), "narrowest": (3, 1)}  # SL, MTU code
LOCAL_FIELDS = "device", "port_number", "interface", "pkey_index", "gid_index"
# With these the tool has the real libibumad, and so sees no adapter of the lab.
NO_ADAPTER = {"LD_PRELOAD": ""}


def qos_policy():
    levels = (
        f"qos-level\nname: {name}\nsl: {sl}\nmtu-limit: {mtu}\nend-qos-level"
        for name, (sl, mtu) in LEVELS.items()
    )
    rules = (
        f"qos-match-rule\ndestination: {name}\nqos-level-name: {name}\nend-qos-match-rule"
        for name in LEVELS
        if name != "DEFAULT"
    )
    return QOS.format(levels="\n".join(levels), rules="\n".join(rules))


@pytest.fixture(scope="module")
def site(new_module_lab):
    options = {"allow_both_pkeys": "TRUE"}
    return new_module_lab(partitions=PARTITIONS, qos=qos_policy(), opensm_options=options)


@pytest.fixture(scope="module")
def alias(site):
    """It leaves a gap in the GID table."""
    return site.node(2).add_alias_guid(0xA11A5, index=3)


@pytest.fixture(scope="module")
def daemon(site, alias):
    with site.daemon(2) as daemon:
        yield daemon


def local_end(result):
    return tuple(result[name] for name in LOCAL_FIELDS)


def variables(place, *words):
    """What a POSIX shell has after it has evaluated the output."""
    script = 'settings=$(resolve-cli env "$@") && eval "$settings" && env'
    done = place.run(["sh", "-c", script, "-", *words])
    assert done.stderr == ""
    exported = dict(re.findall(r"^((?:UCX|NCCL)_\w+)=(.*)", done.stdout, re.MULTILINE))
    assert exported == {v["name"]: v["value"] for v in ask(place, "env", *words)["variables"]}
    return exported


@pytest.mark.parametrize("asked, held", [(0xFFFF,) * 2, (0x8012,) * 2, (0x12,) * 2, (0x8013, 0x13)])
def test_a_result_has_the_index_of_its_pkey(site, daemon, asked, held):
    index = site.node(2).port.pkeys.index(held)
    result = query(daemon, "--pkey", hex(asked), "node5")
    assert local_end(result) == ("ibsim0", 1, None, index, 0)
    text = cli(daemon, "query", "--pkey", hex(asked), "node5").stdout
    assert f"  ibsim0:1, P_Key index {index}, GID index 0\n" in text


def test_the_gid_index_counts_empty_entries(site, daemon, alias):
    words = "--source", f"gid:{alias}", f"gid:{site.node(5).gid}"
    assert query(daemon, *words)["gid_index"] == 3
    assert variables(daemon, "ucx", *words)["UCX_IB_GID_INDEX"] == "3"


def test_without_the_adapter_a_lookup_succeeds_but_gives_no_settings(daemon):
    result = query(daemon, "node5", env=NO_ADAPTER)
    assert result["path"]["sl"] == 3 and local_end(result) == (None,) * 5
    endpoint = ask(daemon, "endpoints", env=NO_ADAPTER)["endpoints"][0]
    assert (endpoint["device"], endpoint["interfaces"]) == (None, None)
    assert endpoint["device_guid"] in cli(daemon, "endpoints", env=NO_ADAPTER).stdout
    for words in ["query", "--field", "device"], ["env", "ucx"], ["env", "nccl"]:
        done = cli(daemon, *words, "node5", env=NO_ADAPTER, status=1)
        assert done.stdout == "" and "visible here" in done.stderr


def test_only_the_adapter_that_is_needed_is_read_and_only_once(daemon, tmp_path):
    def readings(*words):
        file = tmp_path / "readings"
        file.write_text("")
        cli(daemon, *words, env={"IBLAB_READINGS": str(file), "IBLAB_EXTRA_DEVICE": "another0"})
        return file.read_text().split()

    assert readings("query", "--port", "ibsim0", "node3", "node4") == ["ibsim0"]
    assert readings("env", "nccl", "node3", "node4") == readings("endpoints") == ["ibsim0"]
    assert readings("query", "--field", "sl", "node3") == readings("warm", "node3") == []


def test_endpoints_and_stats_name_the_device(daemon):
    for command in "endpoints", "stats":
        for endpoint in ask(daemon, command)["endpoints"]:
            assert (endpoint["device"], endpoint["interfaces"]) == ("ibsim0", [])
    assert re.search(r"^1  ibsim0 +1  0xffff +- ", cli(daemon, "endpoints").stdout, re.MULTILINE)
    assert cli(daemon, "stats").stdout.splitlines()[0].split() == ["ibsim0:1"] * 3


def test_a_port_is_named_with_or_without_its_number(site, daemon):
    peer = site.node(5)
    for port in "ibsim0", "ibsim0:1":
        for destination in peer.name, peer.ip, f"gid:{peer.gid}", f"lid:{peer.lid}":
            result = query(daemon, "--port", port, "--pkey", "0x8012", "--verify", destination)
            assert (result["path"]["dlid"], result["path"]["pkey"]) == (peer.lid, "0x8012")
    result = query(
        daemon, "--port", "ibsim0", "--pkey", "0x8012", "--addrinfo", "--service", "7471", peer.ip
    )
    assert result["addrinfo"]["entries"][0]["route"]["pkey"] == "0x8012"
    assert ask(daemon, "warm", "-p", "ibsim0", "node[3-5]")["resolved"] == 3


@pytest.mark.parametrize("port", ["ibsim0:2", "ibsim0:", "ibsim", "ibsim00", "lo", "\033[2J"])
def test_an_unknown_port_gets_a_list_of_those_that_exist(daemon, port):
    for command in ["query"], ["warm"], ["env", "ucx"]:
        error = ask(daemon, *command, "--port", port, "node5", status=2)["error"]
        assert error["code"] == "no_such_port" and "\033" not in error["message"]
        assert error["message"].endswith("this node has ibsim0:1")


def test_ibacm_serves_a_port_and_the_settings(lab):
    ibacm, peer = lab.ibacm(3), lab.node(5)
    for destination in peer.ip, f"gid:{peer.gid}":
        assert local_end(query(ibacm, "-p", "ibsim0", destination)) == ("ibsim0", 1, None, 0, 0)
    assert variables(ibacm, "nccl", peer.ip)["NCCL_IB_HCA"] == "=ibsim0:1"
    assert ask(ibacm, "endpoints")["endpoints"][0]["device"] == "ibsim0"


def test_every_field_is_printed_as_json_has_it(daemon):
    words = "--no-table", "--source", "node2", "node5"
    result = query(daemon, *words)
    fields = {**result, **result["path"]}
    complaint = cli(daemon, "query", "--field", "path", "node5", status=2).stderr
    names = complaint.split("the fields are ")[1].strip().split(", ")
    assert set(names) == set(fields) - {"error", "path"}
    for name in set(names) - {"elapsed_seconds", "interface"}:
        value = fields[name] if isinstance(fields[name], str) else json.dumps(fields[name])
        assert cli(daemon, "query", "--field", name, *words).stdout == f"{value}\n"


def test_a_field_is_printed_for_every_destination_or_for_none(daemon):
    assert cli(daemon, "query", "--field", "sl", "node5", "node6", "node4").stdout == "3\n5\n3\n"
    done = cli(daemon, "query", "--field", "sl", "node5", "lid:900", "node6", status=1)
    assert done.stdout == "" and "lid:900: " in done.stderr
    done = cli(daemon, "query", "--field", "interface", "node5", status=1)
    assert (done.stdout, done.stderr) == ("", "resolve-cli: node5: the result has no interface\n")


def test_a_field_that_the_sa_contradicts_is_not_printed(lab):
    daemon, words = lab.daemon(2), ("query", "--verify", "--field", "dlid", "node6")
    assert cli(daemon, *words).stdout == f"{lab.node(6).lid}\n"
    lab.change_lid(6, 1000)
    done = cli(daemon, *words, status=1)
    assert done.stdout == "" and "the SA differs" in done.stderr


def test_ucx_gets_the_partition_and_nccl_its_index(site, daemon):
    assert variables(daemon, "ucx", "--pkey", "0x8012", "node6") == {
        "UCX_NET_DEVICES": "ibsim0:1",
        "UCX_IB_PKEY": "0x0012",
        "UCX_IB_SL": "5",
        "UCX_IB_PATH_MTU": "2048",
    }
    assert variables(daemon, "nccl", "--pkey", "0x8012", "node6") == {
        "NCCL_IB_HCA": "=ibsim0:1",
        "NCCL_IB_PKEY": str(site.node(2).port.pkeys.index(0x8012)),
        "NCCL_IB_SL": "5",
    }


def test_the_settings_suit_every_peer_or_there_are_none(daemon):
    assert variables(daemon, "ucx", "node5", "node7", "node4")["UCX_IB_PATH_MTU"] == "1024"
    for peers, complaint in [
        (["node5", "node6"], "node5 needs UCX_IB_SL=3, but node6 needs UCX_IB_SL=5"),
        (["node5", "lid:900"], "lid:900: "),
        (["node8"], "the path's MTU is 256"),
    ]:
        done = cli(daemon, "env", "ucx", *peers, status=1)
        assert done.stdout == "" and complaint in done.stderr


def test_a_path_through_a_router_has_global_addresses(new_lab, tmp_path):
    cabling = tree(4, 2, 1)
    cabling.connect("router1", "leaf1")
    routes = tmp_path / "prefix-routes"
    routes.write_text("* *\n")
    lab = new_lab(fabric=cabling.topology(), opensm_options={"prefix_routes_file": routes})
    settings = variables(lab.daemon(2), "ucx", "gid:fec0:0:0:7::9")
    assert (settings["UCX_IB_IS_GLOBAL"], settings["UCX_IB_TRAFFIC_CLASS"]) == ("y", "0")


def test_this_node_counts_only_if_it_is_the_only_peer(daemon):
    assert variables(daemon, "nccl", "node2", "node6")["NCCL_IB_SL"] == "5"
    assert variables(daemon, "nccl", "node2")["NCCL_IB_SL"] == "3"


@pytest.mark.parametrize(
    "words",
    [
        "query --port ibsim0 --source node2 node5",
        "warm --port ibsim0 --source node2 node5",
        "explain --port ibsim0 --source node2 node5",
        "query --field sl --json node5",
        "query --field sl --timing node5",
        "query --field sl --addrinfo node5",
        "query --field nothing node5",
        "env",
        "env ucx",
        "env ucx []",
        "env mpi node5",
    ],
)
def test_bad_usage(daemon, words):
    assert cli(daemon, *words.split(), status=2).stderr.startswith("resolve-cli: ")


# ASan cannot run under a limit on memory, and the sanitizers' suite leaves out the slow tests.
@pytest.mark.slow
def test_running_out_of_memory_is_said_plainly(daemon):
    command = ["prlimit", f"--data={8 << 20}", "resolve-cli", "warm", "--dry-run"]
    assert daemon.run([*command, "n[1-2]"]).stdout == "n1\nn2\n"
    command.append("n" * 50 + "[1-200000]")
    done = daemon.run(command, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (1, "", "resolve-cli: out of memory\n")
    error = json.loads(daemon.run([*command, "--json"], check=False).stdout)["error"]
    assert error == {"code": "out_of_memory", "message": "out of memory"}
