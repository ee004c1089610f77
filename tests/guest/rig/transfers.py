# SPDX-License-Identifier: MIT
"""Debian's rdma_cm programs, unmodified. Each call raises unless the data arrives."""

from .node import Environment, Node


def rdma_client_and_server(near: Node, far: Node, address: str, env: Environment = None) -> None:
    server = far.spawn(["rdma_server", "-s", address], env)
    far.wait_for_listener(server, 7471)
    assert "end 0" in near.run(["rdma_client", "-s", address], env).stdout
    assert "end 0" in server.wait().stdout


def rping(near: Node, far: Node, address: str, env: Environment = None) -> None:
    options = ["-a", address, "-C", 3, "-S", 9000, "-V"]
    server = far.spawn(["rping", "-s", *options], env)
    far.wait_for_listener(server, 7174)
    assert near.run(["rping", "-c", "-v", *options], env).stdout.count("ping data") == 3
    server.wait()
