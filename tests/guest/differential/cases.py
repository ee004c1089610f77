# SPDX-License-Identifier: MIT
"""Which program runs on which site."""

from .programs import PROGRAMS, Program
from .sites import SITES, Site

# Every program and every site at least once, and a pair for each way that a daemon has failed.
CHOSEN = {
    "default": ["rdma_client", "libfabric", "libfabric-numeric", "qperf"],
    "ipv6": ["rping"],
    "second-partition": ["ucmatose", "udaddy", "ib_send_bw", "open-mpi"],
    "second-partition-ipv6": ["ucmatose"],
    "container": ["rdma_client"],
    "container-no-tcp": ["ucmatose"],
    "limited-client": ["rping"],
    "limited-server": ["rdma_client"],
    "qos-by-port": ["rdma_client", "rping", "ucx", "nvme"],
    "qos-by-port-ipv6": ["cmtime"],
    "qos-by-tos": ["ucmatose", "ib_send_bw"],
    "qos-by-partition": ["fi_pingpong", "rstream"],
    "second-rail": ["rdma_client"],
}


def whole_matrix() -> list[tuple[Site, Program]]:
    """Site by site, since a change of site may mean a new subnet."""
    return [(site, program) for site in SITES for program in PROGRAMS if program.runs_on(site)]


def chosen() -> list[tuple[Site, Program]]:
    return [
        (site, program) for site, program in whole_matrix() if program.name in CHOSEN[site.name]
    ]
