# SPDX-License-Identifier: MIT
"""The kernel's local service. librdmacm is kept from the daemon, so rdma_cm asks the kernel."""

import json
import re

from guest.rig import BUILD, DEFAULT, SECOND, addrinfo, ask, counters, probe, start_ibresolved
from guest.rig import wait_until
from guest.rig.ibresolved import first_answer, report_of, wait_for_notices

KERNEL_ONLY = "server.librdmacm: false\n"
BEYOND = "203.0.113.9"
TRACING = "/sys/kernel/tracing"


def ping(node, address):
    node.wait_until(["ping", "-c1", "-W1", address])


def savings(node):
    return report_of(node, "status")["savings"]


def test_a_ping_over_ipoib_takes_its_path_from_our_cache(fabric):
    fabric.forget_peers()
    start_ibresolved(fabric.guest)
    assert ask(fabric.guest, fabric.peer_port)
    before = counters(fabric.guest)
    ping(fabric.guest, DEFAULT.peer.ipv4)
    after = counters(fabric.guest)
    assert after.route_cache > before.route_cache
    assert after.route_query == before.route_query == 1


def test_rdma_resolve_route_is_answered_from_our_cache_while_the_sa_is_frozen(fabric):
    start_ibresolved(fabric.guest, KERNEL_ONLY)
    for network, address in (DEFAULT, DEFAULT.peer.ipv4), (SECOND, SECOND.peer.ipv6):
        expected = fabric.path(network.pkey)
        assert addrinfo(fabric.guest, address).route == expected
        before = counters(fabric.guest, None)
        saved_before = savings(fabric.guest)["saved"]["kernel"]
        with fabric.sm.job.frozen():
            # If a slow guest refused the first lookup, the next one pays for its query.
            for service in 998, 999:
                lookup = addrinfo(fabric.guest, address, "--service", service)
                assert (lookup.paths, lookup.route) == ([], expected)
        after = counters(fabric.guest, None)
        assert after.route_cache > before.route_cache
        assert after.route_query == before.route_query
        assert savings(fabric.guest)["saved"]["kernel"] > saved_before

    counts = savings(fabric.guest)
    assert counts["answered"]["stock"] == counts["answered"]["library"] == 0
    assert counts["answered"]["kernel"] - counts["saved"]["kernel"] <= counts["sent"]["path"]


def test_with_the_sa_frozen_the_kernel_is_refused_before_its_own_timeout(fabric):
    guest = fabric.guest
    ping(guest, DEFAULT.peer.ipv4)
    start_ibresolved(guest, KERNEL_ONLY)
    # The kernel then sends the query itself. Its caller tells why, and no clock is needed.
    guest.run(
        f"""set -e
        mountpoint -q {TRACING} || mount -t tracefs none {TRACING}
        echo 'p:sent ib_post_send_mad caller=$stack0:symbol' >{TRACING}/kprobe_events
        echo 1 >{TRACING}/events/kprobes/enable"""
    )

    def reason():
        return re.search(r"caller=(ib_nl_\w+)", guest.read(f"{TRACING}/trace"))

    try:
        with fabric.sm.job.frozen():
            client = guest.spawn([probe("addrinfo-probe"), DEFAULT.peer.ipv4])
            caller = client.wait_for(reason, "the kernel's own query")[1]
        assert caller == "ib_nl_handle_resolve_resp", "and not ib_nl_request_timeout"
        assert '"dlid": 2' in client.wait().stdout
    finally:
        guest.run(f"echo 0 >{TRACING}/events/kprobes/enable; : >{TRACING}/kprobe_events")


def monitor_kernel_answers(fabric):
    """Returns a function that waits for the answers to our port's kernel from now on."""
    monitor = fabric.guest.spawn([BUILD / "client/cli/resolve-cli", "--json", "monitor"])
    monitor.wait_for_output("start")

    def answers():
        items = map(json.loads, monitor.output.split("\n")[:-1])
        return [
            item
            for item in items
            if (item.get("from"), item.get("destination")) == ("kernel", fabric.peer_port.gid)
        ]

    return lambda count: monitor.wait_for(
        lambda: len(answers()) >= count and answers(), "the daemon's answers"
    )


def test_ipoib_is_not_answered_from_what_an_earlier_port_event_has_voided(fabric):
    guest, peer = fabric.guest, DEFAULT.peer.ipv4
    daemon = start_ibresolved(guest, KERNEL_ONLY)
    assert addrinfo(guest, peer).route.dlid == 2
    wait_for_answers = monitor_kernel_answers(fabric)
    # The kernel asks the SA itself meanwhile, but its requests stay in our socket.
    with daemon.frozen():
        addrinfo(guest, peer, "--timeout", 30000)  # so the socket is ready before the event
        fabric.sm.set_lid(fabric.peer_port, 9)
        fabric.wait_for_ipoib()
        fabric.forget_peers()
        ping(guest, peer)
    answers = wait_for_answers(2)
    assert {answer["path"]["dlid"] for answer in answers} == {9}
    assert not any("client" in answer or "pid" in answer for answer in answers)


def test_a_notice_that_no_thread_has_read_yet_comes_before_the_kernels_request(fabric):
    guest, peer = fabric.guest, DEFAULT.peer.ipv4
    daemon = start_ibresolved(guest, KERNEL_ONLY + "sa.notices: true")
    wait_for_notices(guest)
    assert addrinfo(guest, peer).route
    wait_for_answers = monitor_kernel_answers(fabric)
    with daemon.frozen():
        gone = fabric.peer_port.device, fabric.port.lid, fabric.peer_port.gid
        guest.spawn([probe("report-probe"), *gone]).wait_for_output("sent")
        addrinfo(guest, peer, "--timeout", 30000)
        # The loop's thread runs, and the one that reads MADs waits for it to sleep.
        guest.run(f"taskset -ap 1 {daemon.pid} && chrt -fp 1 {daemon.pid}")
    assert not any(answer["cached"] for answer in wait_for_answers(1))


def test_an_address_behind_a_gateway_gets_its_own_gid_or_none(fabric):
    guest = fabric.guest
    # The gateway would even answer ARP for it.
    fabric.peer.run(f"ip address add {BEYOND}/32 dev lo")
    guest.run(f"ip route add 203.0.113.0/24 via {DEFAULT.peer.ipv4}")
    try:
        ping(guest, BEYOND)
        daemon = start_ibresolved(guest, KERNEL_ONLY + "multicast.enabled: false")
        assert ask(guest, DEFAULT.peer.ipv4)
        assert ask(guest, BEYOND) is None
        before = counters(guest)
        assert addrinfo(guest, BEYOND, "--timeout", 500).error == "rdma_resolve_addr"
        wait_until(lambda: counters(guest).error > before.error, "OP_IP_RESOLVE to be refused")
        daemon.stop()

        # The only GID on this subnet that is not the gateway's
        guest.put("/run/hosts.data", f"{BEYOND} {fabric.port.gid}\n")
        start_ibresolved(guest, KERNEL_ONLY + "addresses.hosts_file: /run/hosts.data")
        # The kernel looks at the answer only when the caller's time is up.
        route = wait_until(lambda: addrinfo(guest, BEYOND, "--timeout", 1000).route, "a route")
        assert route.dgid == fabric.port.gid
    finally:
        guest.run("ip route delete 203.0.113.0/24")
        fabric.peer.run(f"ip address delete {BEYOND}/32 dev lo")


def test_beside_a_resolver_for_routed_paths_it_answers_only_its_own_subnet(fabric):
    guest, remote_gid, router_lid = fabric.guest, "fec0:0:30:2::77", 48
    ping(guest, DEFAULT.peer.ipv4)
    router = guest.spawn([probe("router-probe"), remote_gid, fabric.port.lid, router_lid])
    router.wait_for_output("listening")
    start_ibresolved(guest)
    guest.run(f"ip route add 203.0.113.0/24 via {DEFAULT.peer.ipv4}")
    try:
        route = wait_until(lambda: addrinfo(guest, BEYOND, "--timeout", 1000).route, "a route")
    finally:
        guest.run("ip route delete 203.0.113.0/24")
    assert (route.dgid, route.dlid) == (remote_gid, router_lid)
    kernel = report_of(guest, "status")["kernel"]
    assert (kernel["answered"], kernel["refused"]) == (0, 0)
    assert kernel["left_to_others"] >= 2

    fabric.forget_peers()
    ping(guest, DEFAULT.peer.ipv4)
    assert report_of(guest, "status")["kernel"]["answered"] > 0
    assert savings(guest)["answered"]["kernel"] == 0, "ibarr would have asked the SA"


def test_the_doctor_checks_the_real_stack_and_names_other_resolvers(fabric):
    guest = fabric.guest

    def findings(*peers):
        found = report_of(guest, "doctor", *peers)["findings"]
        return {(finding["check"], finding["code"]): finding for finding in found}

    daemon = start_ibresolved(guest)
    healthy = findings(DEFAULT.peer.ipv4, SECOND.peer.ipv6)
    assert {finding["level"] for finding in healthy.values()} <= {"ok", "skipped"}
    assert {("kernel", "served"), ("conflicts", "none"), ("peer", "same")} <= set(healthy)

    guest.spawn([probe("router-probe"), "fec0::1", 1, 2]).wait_for_output("listening")
    assert "(router-probe)" in findings()["conflicts", "other_kernel_listener"]["message"]
    daemon.stop()
    start_ibresolved(guest, without=["net_admin"])
    assert ("kernel", "not_served") in findings()


def test_without_cap_net_admin_it_warns_once_and_serves_the_rest(fabric):
    fabric.forget_peers()
    daemon = start_ibresolved(fabric.guest, without=["net_admin"])
    assert first_answer(fabric.guest, DEFAULT.peer.ipv4).paths == [fabric.path()]
    assert first_answer(fabric.guest, SECOND.peer.ipv6).paths == [fabric.path(SECOND.pkey)]
    warnings = re.findall("warning: .*", daemon.stop().output)
    assert len(warnings) == 1
    assert "CAP_NET_ADMIN" in warnings[0]


def test_without_cap_net_raw_it_warns_of_multicast_and_serves_the_rest(fabric):
    daemon = start_ibresolved(fabric.guest, without=["net_raw"])
    daemon.wait_for_output("warning: softib0:1: no multicast.*CAP_NET_RAW")
    assert ask(fabric.guest, DEFAULT.peer.ipv4) == fabric.path()
    assert daemon.stop().output.count("warning") == 1
