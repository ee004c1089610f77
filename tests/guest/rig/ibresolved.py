# SPDX-License-Identifier: MIT
"""The built daemon in the guest, without a service manager."""

import json
import re
from collections.abc import Sequence
from typing import Any

from .addrinfo import Lookup, addrinfo
from .node import Job, Node, wait_until
from .paths import BUILD

SHIM = {"LD_PRELOAD": BUILD / "client/libibresolve-preload.so"}


def start_ibresolved(node: Node, yaml: str = "", without: Sequence[str] = ()) -> Job:
    """Returns once it serves, with its log as the job's output. `without` names capabilities."""
    command: list[object] = [BUILD / "daemon/ibresolved"]
    if yaml:
        # The nodes share /etc, but not /run.
        node.put("/run/ibresolved.yaml", yaml)
        command += ["--config", "/run/ibresolved.yaml"]
    if without:
        command[:0] = ["setpriv", "--bounding-set", ",".join(f"-{name}" for name in without)]
    job = node.spawn(command)
    job.wait_for_output("is listening on")
    return job


def report_of(node: Node, *words: object) -> Any:
    """What `resolve-cli --json` prints, whatever its exit status."""
    command = [BUILD / "client/cli/resolve-cli", "--json", *words]
    return json.loads(node.run(command, check=False).stdout)


def wait_for_status(node: Node, pattern: str) -> None:
    status = [BUILD / "client/cli/resolve-cli", "status"]
    wait_until(lambda: re.search(pattern, node.run(status).stdout), f"{pattern} in the status")


def wait_for_notices(node: Node) -> None:
    """Until it is subscribed, and so has dropped what it learned before."""
    wait_for_status(node, "notices +subscribed")


def first_answer(node: Node, host: str, *options: object) -> Lookup:
    """Stock librdmacm's first lookup with a path. The daemon refuses one that would take long."""

    def attempt() -> Lookup | None:
        lookup = addrinfo(node, host, *options)
        return lookup if lookup.paths else None

    return wait_until(attempt, f"the daemon to answer librdmacm for {host}")
