# SPDX-License-Identifier: MIT
"""resolve-cli with real IPoIB interfaces, and real UCX with the settings that it prints."""

from guest.differential.sites import BY_PARTITION, MATCHED, PORT
from guest.rig import BUILD, DEFAULT, SECOND, Tap, start_ibresolved
from guest.rig.ibresolved import report_of
from guest.rig.tap import Connection

CLI = BUILD / "client/cli/resolve-cli"


def local_end(node, *words):
    (result,) = report_of(node, "query", *words)["results"]
    return result["device"], result["interface"], result["pkey_index"]


def test_an_interface_gives_the_port_and_the_partition(fabric):
    guest, peer = fabric.guest, f"gid:{fabric.peer_port.gid}"
    start_ibresolved(guest)
    second = "softib0", "ib0.8012", fabric.port.pkeys.index(SECOND.pkey)
    assert local_end(guest, "--port", "softib0", SECOND.peer.ipv4) == second
    assert local_end(guest, "--port", "ib0", "--pkey", "0x7fff", peer) == ("softib0", "ib0", 0)

    error = report_of(guest, "query", "--port", "ib0.8012", "--pkey", "0xffff", peer)["error"]
    assert error["message"] == "ib0.8012 has P_Key 0x8012, but --pkey is 0xffff"
    error = report_of(guest, "query", "--port", "ib9", peer)["error"]
    assert error["message"].endswith("this node has softib0:1, softib1:1, ib0, ib0.8012")

    endpoints = report_of(guest, "endpoints")["endpoints"]
    assert [(e["pkey"], e["interfaces"]) for e in endpoints if e["device"] == "softib0"] == [
        ("0xffff", ["ib0"]),
        ("0x8012", ["ib0.8012"]),
    ]

    # Two interfaces on one port and partition are told apart by --port or by the source address.
    fabric.add_interface(guest, "a-twin", fabric.port, SECOND.pkey)
    guest.run("ip address add 198.18.0.1/24 dev a-twin")
    assert local_end(guest, "--port", "ib0.8012", peer) == second
    assert local_end(guest, SECOND.peer.ipv4) == second
    guest.run("ip link delete a-twin")


def test_a_bond_stands_for_its_active_slave(fabric):
    guest, peer = fabric.guest, f"gid:{fabric.peer_port.gid}"
    fabric.add_interface(guest, "spare", fabric.peer_port)
    guest.run(
        f"""set -e
        modprobe bonding max_bonds=0
        ip link add team type bond mode active-backup miimon 100
        ip address flush ib0
        for slave in ib0 spare; do ip link set $slave down; ip link set $slave master team; done
        ip address add {DEFAULT.local.ipv4}/24 dev team; ip link set team up"""
    )
    start_ibresolved(guest)
    for slave, device in ("ib0", "softib0"), ("spare", "softib1"):
        guest.wait_until(f"ip link set team type bond active_slave {slave}")
        assert local_end(guest, "--port", "team", peer) == (device, "team", 0)
    assert local_end(guest, "--port", "softib1", peer) == ("softib1", "team", 0)


def test_ucx_takes_the_path_only_with_the_settings(any_fabric):
    fabric = any_fabric
    fabric.restore(BY_PARTITION)
    client, server = fabric.guest, fabric.peer
    tap = Tap(client, fabric.port)
    # One daemon serves both ends, because every node of the guest sees every adapter.
    start_ibresolved(client)
    near = client.run([CLI, "env", "ucx", SECOND.peer.ipv4])
    back = "--port", "softib1", "--pkey", hex(SECOND.pkey), f"gid:{fabric.port.gid}"
    far = client.run([CLI, "env", "ucx", *back])
    assert "keep a job to softib0:1, one of 2 active ports" in near.stderr
    assert far.stderr == ""
    accepted = client.run(f"{near.stdout}ucx_info -c")
    for line in "NET_DEVICES=softib0:1", "_PKEY=0x12", "_SL=3", "_PATH_MTU=1024":
        assert f"{line}\n" in accepted.stdout

    def connections(near_settings, far_settings):
        perftest = f"UCX_TLS=rc exec ucx_perftest -p {PORT}"
        job = server.spawn(f"{far_settings}\n{perftest}")
        job.wait_for(lambda: server.run(["ss", "-Hltn", f"sport = {PORT}"]).stdout, "a listener")
        tap.clear()
        client.run(f"{near_settings}\n{perftest} -t tag_lat -s 3000 -n 3 -w 1 {SECOND.peer.ipv4}")
        job.wait()
        assert tap.read().requests == [], "UCX must not have used rdma_cm"
        return set(tap.read().connections)

    dlid = fabric.peer_port.lid
    assert connections(near.stdout, far.stdout) == {Connection(dlid, SECOND.pkey, *MATCHED)}
    only_devices = (f"export UCX_NET_DEVICES={port.device}:1" for port in fabric.ports)
    assert {(c.pkey, c.sl) for c in connections(*only_devices)} == {(DEFAULT.pkey, 0)}
