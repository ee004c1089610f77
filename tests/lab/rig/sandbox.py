# SPDX-License-Identifier: MIT
"""A private /run, for ibacm, ib_acme and librdmacm, whose paths there are fixed."""

import subprocess
from pathlib import Path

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

    def use_etc_hosts(self, file: Path) -> None:
        """From now on the system resolver here reads this file, and asks no name server."""
        switch, options = self.run_dir / "nsswitch.conf", self.run_dir / "host.conf"
        switch.write_text("passwd: files\ngroup: files\nhosts: files\n")
        options.write_text("multi on\n")  # a name may be on several lines
        self.run(["mount", "--bind", file, "/etc/hosts"])
        self.run(["mount", "--bind", switch, "/etc/nsswitch.conf"])
        self.env["RESOLV_HOST_CONF"] = str(options)
