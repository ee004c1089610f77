# SPDX-License-Identifier: MIT
"""Debian's nginx on loopback, with the example configuration that we ship."""

import contextlib
import socket
from http.client import HTTPConnection
from pathlib import Path

from .paths import REPOSITORY
from .processes import Service, Workspace, free_port
from .waiting import PATIENCE

EXAMPLE = REPOSITORY / "contrib/nginx-map.conf"
TEMPORARY_PATHS = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]


class WebServer(Service):
    """Serves `root`. It is one process, so `freeze` stalls it."""

    def __init__(self, workspace: Workspace, root: Path) -> None:
        folder = workspace.new_folder("nginx")
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._requests_file = folder / "requests"
        server = EXAMPLE.read_text()
        for example, ours in {
            "listen 8125": f"listen 127.0.0.1:{self.port}",
            "root /var/lib/ibresolved-map": f"root {root}",
            "access_log off": f"access_log {self._requests_file} path",
        }.items():
            if example not in server:
                raise ValueError(f"{EXAMPLE} no longer says {example!r}")
            server = server.replace(example, ours)
        paths = "".join(f"{kind}_temp_path {folder}/{kind};\n" for kind in TEMPORARY_PATHS)
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
            f"http {{\nlog_format path $uri;\n{paths}{server}}}\n"
        )
        command = ["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
        super().__init__(workspace, folder / "nginx.log", command, {})

    def start(self, **options: object) -> None:
        super().start(**options)
        self.wait_until(self._listens, "nginx to listen")

    def requests(self, suffix: str) -> int:
        """How many it has answered for files with this suffix, such as ".map". It must be running.

        nginx logs a request after its reply, but before it takes the next one. So we make one.
        """
        with contextlib.closing(HTTPConnection("127.0.0.1", self.port, PATIENCE)) as client:
            client.request("HEAD", "/unpublished")
            client.getresponse()
        return self._requests_file.read_text().count(f"{suffix}\n")

    def _listens(self) -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0
