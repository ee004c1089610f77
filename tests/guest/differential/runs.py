# SPDX-License-Identifier: MIT
"""One run of a client, as the fabric saw it."""

from dataclasses import dataclass, replace

from guest.rig import ConnectRequest, PathQuery, Result, Tap

from .programs import Client, Program, Variables
from .sites import Stage

PORT_BITS = 0xFFFF


@dataclass(frozen=True)
class Behaviour:
    """What must not depend on the daemon."""

    succeeded: bool
    requests: list[ConnectRequest]  # in order, without repeats


@dataclass(frozen=True)
class Run:
    behaviour: Behaviour
    services: set[int]
    path_queries: list[PathQuery]
    result: Result


def observe(stage: Stage, program: Program, client: Client, variables: Variables) -> Run:
    tap = Tap(stage.fabric.guest, stage.client.port)
    tap.clear()
    result = client(variables)
    traffic = tap.read()
    requests = traffic.requests
    if not program.fixed_port:
        requests = [replace(r, service_id=r.service_id & ~PORT_BITS) for r in requests]
    return Run(
        Behaviour(program.succeeded(result), list(dict.fromkeys(requests))),
        {request.service_id for request in traffic.requests},
        traffic.path_queries,
        result,
    )
