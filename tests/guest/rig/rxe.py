# SPDX-License-Identifier: MIT
"""A RoCE device in software."""

from collections.abc import Iterator
from contextlib import contextmanager

from .guest import Guest

RXE_ADDRESS = "203.0.113.1"


@contextmanager
def rxe(guest: Guest) -> Iterator[str]:
    """
    Adds rxe0 on a dummy interface, and gives its address. Client and server both use that one:
    Linux 6.1 has rxe in the initial network namespace only.
    """
    guest.run("modprobe dummy numdummies=0 && modprobe -a crc32_generic rdma_rxe")
    guest.run("ip link add roce0 type dummy")
    try:
        guest.run(f"ip address add {RXE_ADDRESS}/24 dev roce0 && ip link set roce0 up")
        guest.run("rdma link add rxe0 type rxe netdev roce0")
        guest.wait_until("grep -q :ffff: /sys/class/infiniband/rxe0/ports/1/gids/1")
        yield RXE_ADDRESS
    finally:
        # rxe cannot disassociate: the device stays until its last user has gone.
        guest.kill_jobs()
        guest.run("rdma link delete rxe0; ip link delete roce0")
