# SPDX-License-Identifier: MIT
"""
NVMe over RDMA, with the kernel at both ends.

Linux 6.1 has host and target in the initial network namespace only. So the target gets an
interface there on the server's port, and routing rules make the two talk across the cable.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address

from .sites import PORT, Stage

PROOF = "the disk returned what was written"
INTERFACE = "storage"
SUBSYSTEM = "nqn.2014-08.org.example:disk"
CONFIGURATION = "/sys/kernel/config/nvmet"


def _routing(stage: Stage, address: str) -> tuple[str, str]:
    """Scripts that set and unset rules which come before the table of local addresses."""
    ip, client = "ip -6" if stage.site.ipv6 else "ip -4", stage.client
    route = f"{address} dev {client.interface} src {client.address} table 101"
    # ARP and rdma_cm accept a request only where the way back to its source leads. For IPv6,
    # a rule by source would also catch the target's neighbour advertisements as they arrive.
    way_back = f"oif {INTERFACE}" if stage.site.ipv6 else f"from {address}"
    rules = [
        f"pref 1 iif lo to {address} lookup 101",
        f"pref 2 {way_back} to {client.address} lookup 102",
        "pref 100 lookup local",
    ]
    set_up = [
        f"{ip} address add {address} dev {INTERFACE}",
        f"{ip} route add {route}",
        f"{ip} route add {client.address} dev {INTERFACE} table 102",
        *(f"{ip} rule add {rule}" for rule in rules),
        f"{ip} rule del pref 0",
    ]
    undo = [
        f"{ip} rule add pref 0 lookup local",
        *(f"{ip} rule del {rule}" for rule in rules),
        f"{ip} route del {route}",
        f"ip link del {INTERFACE}",
        f"ip neighbour flush to {address}",
    ]
    return " && ".join(set_up), " && ".join(undo)


@contextmanager
def target(stage: Stage) -> Iterator[str]:
    """Serves a disk on PORT, and gives its address."""
    guest = stage.fabric.guest
    address = str(ip_address(stage.server.address) + 1)
    route, unroute = _routing(stage, address)
    stage.fabric.add_interface(guest, INTERFACE, stage.server.port, stage.site.network.pkey)
    guest.run(route)
    try:
        guest.run(
            f"""set -e
            modprobe -a nvmet-rdma nvme-rdma
            mountpoint -q /sys/kernel/config || mount -t configfs config /sys/kernel/config
            truncate -s 1M /tmp/disk
            mkdir -p {CONFIGURATION}/subsystems/{SUBSYSTEM}/namespaces/1 {CONFIGURATION}/ports/1
            cd {CONFIGURATION}/subsystems/{SUBSYSTEM}
            echo 1 >attr_allow_any_host
            echo 1 >namespaces/1/buffered_io
            echo /tmp/disk >namespaces/1/device_path
            echo 1 >namespaces/1/enable
            cd {CONFIGURATION}/ports/1
            echo rdma >addr_trtype
            echo {"ipv6" if stage.site.ipv6 else "ipv4"} >addr_adrfam
            echo {address} >addr_traddr
            echo {PORT} >addr_trsvcid
            ln -s {CONFIGURATION}/subsystems/{SUBSYSTEM} subsystems/"""
        )
        yield address
    finally:
        guest.run(unroute)
        guest.run(
            f"""set -e
            nvme disconnect-all
            cd {CONFIGURATION}
            rm -f ports/1/subsystems/{SUBSYSTEM}
            rmdir ports/1 subsystems/{SUBSYSTEM}/namespaces/1 subsystems/{SUBSYSTEM}"""
        )


def connect_and_compare(address: str, type_of_service: int | None) -> str:
    """A script. The transfer is too large to go inline, so it needs registered memory."""
    tos = f"--tos {type_of_service}" if type_of_service else ""
    return f"""set -e
        nvme connect --transport rdma --traddr {address} --trsvcid {PORT} --nqn {SUBSYSTEM} \
            --hostnqn nqn.2014-08.org.example:node --nr-io-queues 1 {tos}
        trap 'nvme disconnect --nqn {SUBSYSTEM}' EXIT
        until [ -b /dev/nvme?n1 ]; do sleep 0.05; done
        disk=$(echo /dev/nvme?n1)
        head -c 300K /dev/urandom >/tmp/written
        dd if=/tmp/written of=$disk bs=300K oflag=direct
        dd if=$disk bs=300K count=1 iflag=direct | cmp - /tmp/written
        echo {PROOF}"""
