# SPDX-License-Identifier: MIT
"""Debian's ibacm in the guest."""

from collections.abc import Sequence

from .fabric import SECOND
from .node import Job, Node
from .port import Port


def start_ibacm(
    node: Node, port: Port, names: Sequence[str], options: str = "", second: Sequence[str] = ()
) -> Job:
    """
    Serves the names and the node's IPoIB addresses, and returns once it has joined the default
    partition's multicast group. Its log is the job's output; options go into ibacm_opts.cfg.
    `second` are its names and addresses in the second partition, which it cannot learn: a child
    interface made by rtnetlink has no P_Key in sysfs.
    """
    folder = "/run/stock-ibacm"
    rows = [(name, "default") for name in names] + [(name, hex(SECOND.pkey)) for name in second]
    node.put(f"{folder}/addr", "".join(f"{name} {port.device} 1 {pkey}\n" for name, pkey in rows))
    node.put(
        f"{folder}/opts", f"log_file stderr\nlog_level 2\nsupport_ips_in_addr_cfg 1\n{options}\n"
    )
    job = node.spawn(["ibacm", "-P", "-A", f"{folder}/addr", "-O", f"{folder}/opts"])
    job.wait_for_output("acm_server: started")
    job.wait_for_output("acmp_process_join_resp: join successful")
    job.wait_for(
        lambda: node.exists("/run/ibacm-unix.sock") or node.exists("/run/ibacm.port"), "a socket"
    )
    return job
