# SPDX-License-Identifier: MIT
"""Running programs somewhere in the lab."""

import os
import subprocess
from typing import Any, Mapping, Optional, Sequence

from .paths import SHIM, built
from .processes import Command, Workspace
from .waiting import PATIENCE


class Shell:
    """A place to run programs: a node, a sandbox on it, or beside a daemon as its client."""

    def __init__(
        self, workspace: Workspace, env: Mapping[str, str], prefix: Sequence[str] = ()
    ) -> None:
        self.workspace = workspace
        self.env = dict(env)  # a whole environment
        self.prefix = list(prefix)  # the words that enter this place's namespaces, if any

    def in_new_network(self) -> "Shell":
        """As in a container that sees this place's files. It needs a sandbox."""
        return Shell(self.workspace, self.env, [*self.prefix, "unshare", "--net"])

    def popen(
        self,
        command: Command,
        *,
        env: Optional[Mapping[str, str]] = None,
        shim: bool = False,
        **options: Any,
    ) -> Any:
        """Start a program. `env` adds variables, and `shim` preloads libibresolve-preload.so."""
        variables = {**self.env, **(env or {})}
        if shim:
            variables["LD_PRELOAD"] = os.pathsep.join([str(built(SHIM)), variables["LD_PRELOAD"]])
        if self.prefix:  # what enters the namespaces must not load the preloads itself
            command = [*self.prefix, "env", f"LD_PRELOAD={variables.pop('LD_PRELOAD')}", *command]
        return self.workspace.popen(command, variables, **options)

    def run(
        self,
        command: Command,
        *,
        check: bool = True,
        input: Optional[str] = None,
        timeout: float = PATIENCE,
        **options: Any,
    ) -> "subprocess.CompletedProcess[str]":
        """Run a program to its end and capture its output. Takes popen's options too."""
        pipe = subprocess.PIPE
        with self.popen(command, stdin=pipe, stdout=pipe, stderr=pipe, **options) as child:
            try:
                stdout, stderr = child.communicate(input, timeout)
            finally:
                child.kill()
        if check and child.returncode != 0:
            words = " ".join(map(str, command))
            raise RuntimeError(f"{words} ended with status {child.returncode}:\n{stdout}{stderr}")
        return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)
