# SPDX-License-Identifier: MIT
"""In ibacm's place: its flags and files, and Debian's ib_acme."""

import os
import re
import time

import pytest

from lab.rig import Lab, acm

ONLY_IBACMS_FILES = {"endpoints": None, "addresses": None}


def in_place(lab, options, addresses="node2 ibsim0 1 default\n", config=None):
    folder = lab.folder
    (folder / "opts.cfg").write_text(options)
    (folder / "addr.cfg").write_text(addresses)
    flags = ["-P", "-O", folder / "opts.cfg", "-A", folder / "addr.cfg"]
    daemon = lab.daemon(config=ONLY_IBACMS_FILES | (config or {}), args=flags, start=False)
    daemon.start()
    daemon.wait_for_log("is listening")
    return daemon


def route_dump(lab):
    """As OpenSM's dump_pr plugin writes it."""
    lines = []
    for source in lab.nodes:
        lines.append(
            f'Channel Adapter {source.guid:#018x}, base LID {source.lid}, "{source.name}", port 1'
        )
        lines.append("# LID : SL : MTU : RATE")
        lines += (
            f"{p.dlid:#06x} : {p.sl} : {p.mtu & 0x3F} : {p.rate & 0x3F}" for p in lab.paths(source)
        )
    file = lab.folder / "route.data"
    file.write_text("\n".join(lines))
    return file


@pytest.fixture(scope="module")
def both():
    """Each daemon on node2 of its own fabric, at the fixed paths."""
    with Lab() as ours, Lab() as theirs:
        yield {
            "unix": (ours.daemon(sandbox=True), theirs.ibacm(2)),
            "tcp": (ours.daemon(3, sandbox=True), theirs.ibacm(3, {"server_mode": "loop"})),
        }


@pytest.mark.parametrize("socket", ["unix", "tcp"])
@pytest.mark.parametrize(
    "flags, expected",
    [
        ("-f i -s 127.0.0.1 -d 127.1.0.5 -v", "SA verification: success"),
        ("-f i -d 127.1.0.6", "Source: 127.0.0.1"),
        ("-f i -s 127.0.0.1 -d 127.0.0.1 -v", "SA verification: success"),
        ("-f n -s NODE -d node[4-6] -C 3", "dgid: fe80::10:b"),
        ("-f g -d fe80::10:d -v", "SA verification: success"),
        ("-f l -d 1", "dgid: fe80::10:1"),
        ("-f i -s 127.0.0.1 -d 127.1.0.8 -c", "No data available"),
        ("-e", "ibacmp,NODE,127.0.0.1"),
        ("-e 1", "ibacmp,NODE,127.0.0.1"),
        ("-e 2", "not available"),
        ("-P", "Route Cache Count"),
        ("-P col", "Route Cache Count"),
        ("-P 1", "Route Cache Count"),
        ("-P all", "Route Cache Count"),
        ("-P s -s 127.0.0.1 -f i", "Route Cache Count"),
    ],
)
def test_ib_acme_prints_what_it_does_with_ibacm(both, socket, flags, expected):
    def output(server):
        words = flags.replace("NODE", server.node.name).split()
        service = ["-S", "127.0.0.1"] if socket == "tcp" else []
        text = server.run(["ib_acme", *service, *words], check=False).stdout
        return re.sub(r"\d+", "N", text) if flags.startswith("-P") else text

    ours, stock = both[socket]
    text = output(ours)
    assert expected.replace("NODE", ours.node.name) in text
    assert text == output(stock)


def test_ibacms_files_as_windows_saves_them(lab):
    hosts = lab.folder / "hosts"
    hosts.write_text("\ufeff  NODE5\tFE80:0000:0000:0000:0000:0000:0010:0009 0xaabbcc # x\r\nbad")
    options = f"\ufeffAddr_Preload\tacm_hosts\r\naddr_data_file {hosts} # x\r\nserver_mode unix"
    daemon = in_place(lab, options, "\ufeffMine ibsim0 1 0xFFFF\r\n")
    assert daemon.connect().path("node5", "mine") == lab.path(2, 5)
    daemon.wait_for_log(f"{hosts}:2")
    assert not (daemon.runtime_dir / "ibacm.port").exists()


def test_server_mode_open_stays_on_loopback(lab):
    daemon = in_place(lab, "server_mode open\n")
    daemon.wait_for_log(f"127.0.0.1 port {daemon.port}")
    assert "server.listen" in daemon.log


def test_acme_plus_kernel_only_hides_librdmacms_paths(lab):
    daemon = in_place(lab, "server_mode loop\nacme_plus_kernel_only yes\n")
    files = {path.name for path in daemon.runtime_dir.glob("ibacm*")}
    assert files == {"ibacm-unix.sock", "ibacm-tcp.port"}


def test_loopback_prot_none_asks_the_sa(lab):
    daemon = in_place(lab, "loopback_prot none\n")
    assert daemon.connect().path("node2", "node2") == lab.path(2, 2)


def test_the_route_dump_seeds_the_cache(lab):
    daemon = in_place(lab, f"route_preload opensm_full_v1\nroute_data_file {route_dump(lab)}\n")
    daemon.wait_for_log("took 8 paths")
    client = daemon.connect()
    for node in lab.nodes:
        assert client.path(dgid=node.gid) == client.path(dlid=node.lid) == lab.path(2, node)
    assert lab.sa.path_queries(2) == 0

    lab.restart_opensm(new_lids=True)
    daemon.wait_for_log("dropped")
    assert client.path(dgid=lab.node(5).gid) == lab.path(2, 5)


def test_an_old_route_dump_is_not_believed(lab):
    dump = route_dump(lab)
    os.utime(dump, (0, time.time() - 3600))
    daemon = lab.daemon(config={"paths": {"route_file": str(dump)}})
    daemon.wait_for_log("older than paths.max_age")
    assert daemon.connect().path("node5", flags=acm.NODELAY) is None
