# SPDX-License-Identifier: MIT
"""ibsim, and its console."""

import itertools
import os

from .processes import Service, Workspace
from .topology import Topology


class Ibsim(Service):
    def __init__(self, workspace: Workspace, topology: Topology) -> None:
        self.socket_name = workspace.folder.name
        self.console = workspace.folder / "console"  # a FIFO
        self._marks = itertools.count()
        cabling = workspace.folder / "fabric.net"
        cabling.write_text(topology.text)
        super().__init__(
            workspace,
            workspace.folder / "ibsim.log",
            ["ibsim", "-s", *topology.ibsim_limits, cabling],
            {"IBSIM_SOCKNAME": self.socket_name},
        )
        os.mkfifo(self.console, 0o600)
        with open(self.console, "r+b", buffering=0) as never_ending:
            self.start(stdin=never_ending)
        self.command("")  # it reads its console only once its sockets are open

    def command(self, line: str) -> None:
        """Run a console command, and wait until ibsim has done so."""
        since = len(self.log)
        mark = f"#done {next(self._marks)}."  # it echoes comments
        with open(self.console, "r+b", buffering=0) as console:
            console.write(f"{line}\n{mark}\n".encode())
        self.wait_for_log(mark)
        said = self.log[since:].partition(mark)[0]
        if line and ("> # " in f"> {said}" or "unknown - skipped" in said):
            raise ValueError(f"ibsim refused {line}: {said}")
