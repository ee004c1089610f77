# SPDX-License-Identifier: MIT
"""The fabric map as a site sets it up: the shipped units, OpenSM and nginx, under real systemd."""

import itertools
import re

import pytest

from guest.rig import DEFAULT, SECOND, Layout, Tap, addrinfo, ask, wait_until
from guest.rig.ibresolved import report_of

FETCHER = "ibresolved-map-fetch.service"
PUBLISHER = "ibresolved-map-publish.service"
PORT_PUBLISHER = "ibresolved-map-publish@softib1:1.service"
DROP_INS = f"/etc/systemd/system/{PUBLISHER}.d"
METRICS = "/var/lib/prometheus/node-exporter"
TRACING = "/sys/kernel/tracing"
URL = "http://localhost:8125"

NAMED_PORT, NAMED_SL = 7000, 3
unnamed_ports = itertools.count(8000)

NGINX = """
daemon off; user nobody nogroup; error_log stderr; events {}
http { include /usr/local/share/doc/ibresolved/examples/nginx-map.conf; }
"""


def qos_policy(default_sl):
    rule = f"any, service-id {0x1060000 + NAMED_PORT:#x} : {NAMED_SL}"
    return f"qos-ulps\ndefault : {default_sl}\n{rule}\nend-qos-ulps\n"


@pytest.fixture
def fabric(boots, installed_guest):
    guest = installed_guest
    fabric = boots["systemd"].any_fabric()
    fabric.restore(Layout(qos_policy=qos_policy(1)))
    yield fabric
    guest.run(
        f"""
        systemctl stop ibresolved.socket ibresolved.service {PUBLISHER} {PORT_PUBLISHER}
        rm -rf /etc/rdma {DROP_INS} {METRICS}
        systemctl disable {FETCHER}; systemctl reset-failed
        echo 0 >{TRACING}/events/kprobes/enable; : >{TRACING}/kprobe_events
        """,
        check=False,
    )


def main_pid(guest, unit):
    return int(guest.run(["systemctl", "show", "--value", "-p", "MainPID", unit]).stdout)


def trace_long_mads(guest):
    """umad gives a program more than its header and one MAD only after joining RMPP's segments."""
    guest.run(
        f"""set -e
        mountpoint -q {TRACING} || mount -t tracefs none {TRACING}
        echo 'r:long_mad ib_umad_read size=$retval:s64' >{TRACING}/kprobe_events
        echo 'size > {64 + 256}' >{TRACING}/events/kprobes/long_mad/filter
        echo 1 >{TRACING}/events/kprobes/enable"""
    )


def set_up_sm_host(guest):
    """Returns the public key."""
    key = guest.run("ibresolved-map keygen").stdout.strip()
    # A lease this long cannot lapse, however slow the guest is.
    options = f"--lease 10m --metrics {METRICS}/map.prom"
    guest.put(f"{DROP_INS}/options.conf", f'[Service]\nEnvironment="OPTIONS={options}"\n')
    guest.run(f"mkdir -p {METRICS} /var/lib/nginx /var/log/nginx && chown nobody {METRICS}")
    guest.run(["systemctl", "start", PUBLISHER])
    guest.put("/run/nginx.conf", NGINX)
    guest.spawn(["nginx", "-c", "/run/nginx.conf"])
    return key


def configure_node(guest, url, key):
    settings = f"map: {{urls: ['{url}'], public_keys: ['{key}'], interval: 1s}}\n"
    guest.put("/etc/rdma/ibresolved.yaml", settings)
    guest.run("systemctl reload ibresolved")


def kernel_lookup(fabric, port):
    """rdma_resolve_route's path, and whether our port asked the SA for any path meanwhile."""
    tap = Tap(fabric.guest, fabric.port)
    tap.clear()
    lookup = addrinfo(fabric.guest, DEFAULT.peer.ipv4, "--service", port)
    assert lookup.route and not lookup.paths, "under QoS, librdmacm is left to the kernel"
    return lookup.route, bool(tap.read().path_queries)


def wait_for_kernel_to_get_from_map(fabric, path):
    """Each try has a new port, so no cache can answer. The daemon's own check may spoil one."""
    wait_until(
        lambda: kernel_lookup(fabric, next(unnamed_ports)) == (path, False),
        f"the kernel to get {path} without the SA",
    )


def test_a_site_from_its_key_to_a_change_of_qos(fabric):
    guest = fabric.guest
    trace_long_mads(guest)
    key = set_up_sm_host(guest)
    guest.run(f"systemd-sysusers && systemctl enable {FETCHER} && systemctl start ibresolved")
    daemon, before = main_pid(guest, "ibresolved"), fabric.path()
    for _ in range(2):
        assert kernel_lookup(fabric, next(unnamed_ports)) == (before, True)

    # A reload is all that a node needs.
    configure_node(guest, URL, key)
    wait_for_kernel_to_get_from_map(fabric, before)
    for network in DEFAULT, SECOND:
        assert ask(guest, network.peer.ipv4) == fabric.path(network.pkey)
    assert "from the fabric map" in str(
        report_of(guest, "explain", "--no-check", SECOND.peer.ipv4)["steps"]
    )
    path, has_asked_sa = kernel_lookup(fabric, NAMED_PORT)
    assert (path.sl, has_asked_sa) == (NAMED_SL, True)
    assert re.search(r"ibresolved-map-\d+ .* long_mad", guest.read(f"{TRACING}/trace"))
    assert "ibresolved_publisher_has_paths 1" in guest.read(f"{METRICS}/map.prom").splitlines()

    # The SA announces nothing, and nobody flushes.
    fabric.sm.set_qos_policy(qos_policy(2))
    after = fabric.path()
    assert (before.sl, after.sl) == (1, 2)
    wait_for_kernel_to_get_from_map(fabric, after)
    assert ask(guest, DEFAULT.peer.ipv4) == after
    assert main_pid(guest, "ibresolved") == daemon

    # The fetcher restarts with the daemon. Its folder stays, and is open to every user.
    fetcher = main_pid(guest, FETCHER)
    guest.run(f"systemctl stop {PUBLISHER} && rm /var/lib/ibresolved-map/current.lease")
    guest.run("systemctl restart ibresolved")
    wait_until(lambda: main_pid(guest, FETCHER) not in (fetcher, 0), "a new fetcher")
    as_nobody = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    guest.run([*as_nobody, "ibresolved-map", "show", "--public-key", key])
    assert guest.exists("/run/ibresolved-map-publish/opensm-files")

    # The publisher of one port has a URL of its own. The SL shows whose map the node has.
    fabric.sm.qos_policy = qos_policy(1)
    fabric.sm.restart()
    guest.run(["systemctl", "start", PORT_PUBLISHER])
    configure_node(guest, f"{URL}/softib1:1", key)
    wait_for_kernel_to_get_from_map(fabric, before)
