# SPDX-License-Identifier: MIT
"""Lists what scripts may rely on, as tests/released keeps it for each release."""

import re
from typing import Any, Iterator

from .cli import ask, cli
from .daemons import Daemon
from .paths import DAEMON

JSON_COMMANDS = [
    ["query", "--verify", "--timing", "--addrinfo", "127.1.0.5"],
    ["query", "gid:fe80::dead"],
    ["warm", "node[3-4],nobody"],
    ["warm", "--dry-run", "node3"],
    ["explain", "node5"],
    ["explain", "gid:fe80::dead"],
    *([name] for name in "endpoints stats status cache verify flush reload".split()),
    *([name] for name in "log-level metrics migrate".split()),
]


def _fields(prefix: str, value: Any) -> Iterator[str]:
    yield prefix
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(f"{prefix}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(prefix, inner)


def json_fields(daemon: Daemon) -> set[str]:
    daemon.wait_for_multicast()
    results = ((words[0], ask(daemon, *words, status=(0, 1))) for words in JSON_COMMANDS)
    return {field for command, result in results for field in _fields(command, result)}


def metrics(daemon: Daemon) -> set[str]:
    """Each series, with its labels."""
    page = re.sub(r'version="[^"]*"', "version", cli(daemon, "metrics").stdout)
    return set(re.findall(r"^(ibresolved_\S+) ", page, re.MULTILINE))


def flags(daemon: Daemon) -> set[str]:
    commands = {words[0] for words in JSON_COMMANDS} | {"monitor"}
    pages = {f"resolve-cli {name}": cli(daemon, name, "--help").stdout for name in commands}
    pages["resolve-cli"] = cli(daemon, "--help").stdout
    pages["ibresolved"] = daemon.run([DAEMON, "--help"]).stdout
    return {
        f"{program} {flag}"
        for program, page in pages.items()
        for flag in re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", page)
    }
