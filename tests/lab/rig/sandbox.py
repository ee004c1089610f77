# SPDX-License-Identifier: MIT
"""A private /run, for ibacm, ib_acme and librdmacm, whose paths there are fixed."""

import subprocess

from .endpoints import gid_bytes
from .node import Node
from .shell import Shell

SETUP = """
mount --bind "$1" /run
mount --bind "$2" /sys/class/net
[ -z "$3" ] || ip link set lo up
echo ready
exec sleep infinity
"""


class Unavailable(Exception):
    """This machine does not allow it. Under pytest, the test is skipped with the reason."""


class Sandbox(Shell):
    """User and mount namespaces on a node, whose /run is `run_dir` when seen from outside.

    With `network` it has a loopback of its own too, so its TCP ports are out of the test's reach.
    """

    def __init__(self, node: Node, network: bool = False) -> None:
        self.node = node
        self.network = network
        folder = node.workspace.new_folder(f"sandbox-{node.name}")
        self.run_dir = folder / "run"
        self.run_dir.mkdir()

        # ibacm takes its source GID from the IPoIB address of the source's interface.
        loopback = folder / "net/lo"
        loopback.mkdir(parents=True)
        (loopback / "address").write_text((bytes(4) + gid_bytes(node.gid)).hex(":") + "\n")

        kinds = ["--user", "--mount"] + ["--net"] * network
        holder = node.workspace.popen(
            ["unshare", "--map-root-user", *kinds, "sh", "-ec", SETUP, "sandbox"]
            + [str(self.run_dir), str(loopback.parent), "network" * network],
            {},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        with holder.stdout:
            said = holder.stdout.readline().strip()
        if said != "ready":
            raise Unavailable(f"a private /run needs user and mount namespaces: {said}")
        enter = ["nsenter", f"--target={holder.pid}", *kinds, "--preserve-credentials", "--wd=."]
        super().__init__(node.workspace, node.env, enter)
