# SPDX-License-Identifier: MIT
"""A private /run, for ibacm, ib_acme and librdmacm, whose paths there are fixed."""

import os
import subprocess
from pathlib import Path
from typing import Optional

from .endpoints import gid_bytes
from .node import Node
from .processes import Command, Workspace
from .shell import Shell

SETUP = """
mount --bind "$1" /run
mount --bind "$2" /sys/class/net
[ -z "$3" ] || ip link set lo up
"""
HOLD = "echo ready; exec sleep infinity"


class Unavailable(Exception):
    """This machine does not allow it. Under pytest, the test is skipped with the reason."""


def _hold_namespaces(workspace: Workspace, command: Command, purpose: str) -> int:
    """Starts a command that ends in HOLD, and returns its process ID."""
    holder = workspace.popen(command, {}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    with holder.stdout:
        said = holder.stdout.readline().strip()
    if said != "ready":
        raise Unavailable(f"{purpose} needs user and mount namespaces: {said}")
    return int(holder.pid)


class UserNamespace:
    """For sandboxes that are cabled together, or whose programs call setgroups."""

    def __init__(self, workspace: Workspace) -> None:
        if os.geteuid() != 0:
            raise Unavailable("only root can make a user namespace that allows setgroups")
        pid = _hold_namespaces(workspace, ["unshare", "--user", "sh", "-c", HOLD], "a cluster")
        for kind in ("uid", "gid"):
            Path(f"/proc/{pid}/{kind}_map").write_text("0 0 1\n")
        self.prefix = ["nsenter", f"--target={pid}", "--user"]


class Sandbox(Shell):
    """User and mount namespaces on a node, whose /run is `run_dir` when seen from outside.

    With `network` it has a loopback of its own too, so its TCP ports are out of the test's reach.
    """

    def __init__(
        self, node: Node, network: bool = False, users: Optional[UserNamespace] = None
    ) -> None:
        self.node = node
        self.network = network
        folder = node.workspace.new_folder(f"sandbox-{node.name}")
        self.run_dir = folder / "run"
        self.run_dir.mkdir()

        # ibacm takes its source GID from the IPoIB address of the source's interface.
        loopback = folder / "net/lo"
        loopback.mkdir(parents=True)
        (loopback / "address").write_text((bytes(4) + gid_bytes(node.gid)).hex(":") + "\n")

        kinds = ["--mount"] + ["--net"] * network
        unshare = [*users.prefix, "unshare"] if users else ["unshare", "--map-root-user"]
        self.pid = _hold_namespaces(
            node.workspace,
            [*unshare, *kinds, "sh", "-ec", SETUP + HOLD, "sandbox"]
            + [str(self.run_dir), str(loopback.parent), "network" * network],
            "a private /run",
        )
        enter = ["nsenter", f"--target={self.pid}", "--user", *kinds]
        super().__init__(node.workspace, node.env, [*enter, "--preserve-credentials", "--wd=."])

    def use_etc_hosts(self, file: Path) -> None:
        """From now on the system resolver here reads this file, and asks no name server."""
        switch, options = self.run_dir / "nsswitch.conf", self.run_dir / "host.conf"
        switch.write_text("passwd: files\ngroup: files\nhosts: files\n")
        options.write_text("multi on\n")  # a name may be on several lines
        self.run(["mount", "--bind", file, "/etc/hosts"])
        self.run(["mount", "--bind", switch, "/etc/nsswitch.conf"])
        self.env["RESOLV_HOST_CONF"] = str(options)
