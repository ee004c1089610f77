# SPDX-License-Identifier: MIT
"""Adapters that are renamed, lack their device nodes, or are not for us."""

from guest.rig import DEFAULT, addrinfo, ask, start_ibresolved, wait_until
from guest.rig.ibresolved import report_of

KERNEL_ONLY = "server.librdmacm: false\n"


def ports_of(node):
    return {port["name"]: port for port in report_of(node, "status")["ports"]}


def test_a_renamed_adapter_keeps_its_verbs_and_so_its_events(fabric):
    guest = fabric.guest
    expected = fabric.path()
    daemon = start_ibresolved(guest, KERNEL_ONLY)
    guest.run("rdma dev set softib0 name ibp0s1")  # as rdma-core's udev rules do
    try:
        daemon.wait_for_output("ibp0s1:1: active")
        assert ports_of(guest)["ibp0s1:1"]["verbs"]
        assert ask(guest, DEFAULT.peer.ipv4) == expected
        with fabric.sm.job.frozen():
            assert addrinfo(guest, DEFAULT.peer.ipv4).route == expected
        fabric.unplug()
        daemon.wait_for_output("ibp0s1:1: not active")
    finally:
        guest.run("rdma dev set ibp0s1 name softib0")
    assert "no verbs" not in daemon.output


def test_a_renamed_port_that_needs_a_grh_keeps_the_sa(fabric):
    guest = fabric.guest
    expected = fabric.path()
    fabric.require_grh()
    daemon = start_ibresolved(guest, KERNEL_ONLY)
    guest.run("rdma dev set softib0 name ibp0s1v0")
    daemon.wait_for_output("ibp0s1v0:1: active")
    report = report_of(guest, "query", f"gid:{expected.dgid}", "-s", f"gid:{expected.sgid}")
    assert report["results"][0]["path"]["dlid"] == expected.dlid


def test_two_adapters_that_swap_names_between_two_looks_are_not_confused(fabric):
    guest = fabric.guest
    renames = [("softib0", "spare"), ("softib1", "softib0"), ("spare", "softib1")]
    swap = " && ".join(f"rdma dev set {old} name {new}" for old, new in renames)
    expected, gid = fabric.path(), fabric.port.gid
    daemon = start_ibresolved(guest, KERNEL_ONLY)
    with daemon.frozen():
        guest.run(swap)
    try:
        wait_until(lambda: ports_of(guest).get("softib1:1", {}).get("gid") == gid, "the new name")
        assert addrinfo(guest, DEFAULT.peer.ipv4).route == expected
        assert report_of(guest, "status")["kernel"]["answered"] > 0
    finally:
        guest.run(swap)


def test_an_adapter_without_device_nodes_is_warned_of_only_if_that_lasts(fabric):
    """In sysfs but not in /dev is how an adapter looks while the kernel adds or removes it."""
    node, complaint = fabric.peer, "ibp0s1:1: cannot reach the SA"
    daemon = start_ibresolved(node, "log.level: debug")
    node.run("mount -t tmpfs none /dev/infiniband")
    try:
        try:
            fabric.guest.run("rdma dev set softib0 name ibp0s1")  # to the daemon, a new adapter
            assert daemon.wait_for_output(rf"(\w+): {complaint}")[1] == "debug"
            daemon.wait_for_output(f"warning: {complaint}")
        finally:
            node.run("umount /dev/infiniband")
        daemon.wait_for_output("ibp0s1:1: active")
    finally:
        fabric.guest.run("rdma dev set ibp0s1 name softib0")


def test_an_omni_path_adapter_is_skipped_in_silence(fabric):
    fabric.claim_omni_path(fabric.peer_port)
    daemon = start_ibresolved(fabric.guest)
    assert list(ports_of(fabric.guest)) == ["softib0:1"]
    skipped = report_of(fabric.guest, "status")["skipped_ports"]
    assert skipped == [{"name": "softib1", "reason": "omni_path", "error": None}]
    assert "softib1" not in daemon.output


def test_the_kernel_resolves_an_excluded_ports_paths_itself(fabric):
    guest = fabric.guest
    start_ibresolved(guest, "ports.exclude: [softib0]")
    lookup = addrinfo(guest, DEFAULT.peer.ipv4)
    assert (lookup.paths, lookup.route) == ([], fabric.path())
    assert report_of(guest, "status")["kernel"]["refused"] > 0
