# SPDX-License-Identifier: MIT
"""No program fares worse with the daemon than without it. --whole-matrix runs every pair."""

import signal
from dataclasses import replace

import pytest

from guest.differential import cases
from guest.differential.modes import MODES, SHIMMED, STOCK, Difference, answers, daemon
from guest.differential.programs import LIBFABRIC_CLIENTS, PROGRAMS
from guest.differential.runs import Behaviour, observe
from guest.differential.sites import SITES, Site, set_up
from guest.rig import ask, probe

each_mode = pytest.mark.parametrize("mode", MODES, ids=lambda mode: mode.name)


def pytest_generate_tests(metafunc):
    if "site" in metafunc.fixturenames:
        whole = metafunc.config.getoption("whole_matrix")
        pairs = cases.whole_matrix() if whole else cases.chosen()
        metafunc.parametrize("site, program", pairs, ids=lambda value: value.name)


@pytest.fixture
def stage(any_fabric):
    with set_up(any_fabric, Site("default")) as stage:
        yield stage


def check_reference(stage, program, run):
    """Without a daemon, the program gets what the site was set up to give."""
    assert run.behaviour.succeeded, run.result
    assert run.path_queries
    # perftest sets its type of service only on the last connection, which carries the data.
    request = run.behaviour.requests[-1]
    level = stage.site.level(program.sets_type_of_service)
    expected = replace(
        request,
        dlid=stage.server.port.lid,
        pkey=stage.site.network.pkey,
        packet_pkey=stage.site.client_pkey,
        sl=level.sl,
        source_address=stage.client.address,
    )
    if program.name != "udaddy":  # whose requests have no field for these
        expected = replace(expected, mtu=level.mtu, source_gid=stage.client.port.gid)
    assert request == expected


def took_af_ib_entry(run):
    return "address format: FI_SOCKADDR_IB" in run.result.stdout


def expected_behaviour(site, mode, reference, run):
    """A program that takes the AF_IB entry has the right path, but sends no IP header."""
    may_take_it = Difference.AF_IB_FIRST in mode.allowed and not site.leaves_routes_to_kernel
    if not (may_take_it and took_af_ib_entry(run) and run.result.status > 0):
        return reference.behaviour
    requests = [replace(request, source_address=None) for request in reference.behaviour.requests]
    return Behaviour(succeeded=False, requests=requests)


def avoidable_queries(site, cold, warm):
    """With QoS on, the path to a port that the first run did not use is a new one."""
    new_services = warm.services - cold.services if site.has_qos else set()
    return [query for query in warm.path_queries if query.service_id not in new_services]


def came_the_modes_own_way(stage, program, mode, given):
    """A mode that left everything to the kernel would behave the same, and prove nothing."""
    if program.in_kernel or mode not in (STOCK, SHIMMED):
        return given.kernel and not given.programs
    if stage.site.leaves_routes_to_kernel:
        return mode is SHIMMED or (given.kernel and not given.programs)
    # The daemon does not see what the shim finds in the shared table.
    return not given.kernel if mode is SHIMMED else given.programs


def observe_answers(stage, program, client, mode):
    before = answers(stage)
    run = observe(stage, program, client, mode.variables)
    return run, answers(stage) - before


def faults_in(stage, program, client, mode, reference):
    with daemon(stage, mode):
        cold = observe(stage, program, client, mode.variables)
        warm, given = observe_answers(stage, program, client, mode)
        runs = {"cold": cold, "warm": warm}
        # An emulated daemon may miss the shim's 5 ms. Its late answer is then in the shared table.
        if mode is SHIMMED and not came_the_modes_own_way(stage, program, mode, given):
            runs["third"], given = observe_answers(stage, program, client, mode)
    for name, run in runs.items():
        if run.behaviour != expected_behaviour(stage.site, mode, reference, run):
            yield f"{mode.name}, {name}: {run.behaviour}\n{run.result}"
    if not came_the_modes_own_way(stage, program, mode, given):
        yield f"{mode.name}: the paths came another way: {given}"
    if not cold.path_queries:
        yield f"{mode.name}: the first run asked the SA nothing, so it was not cold"
    if queries := avoidable_queries(stage.site, cold, warm):
        yield f"{mode.name}: the second run asked the SA for {queries}"


def test_same_as_with_no_daemon(any_fabric, site, program):
    with set_up(any_fabric, site) as stage, program.prepare(stage) as client:
        reference = observe(stage, program, client, {})
        check_reference(stage, program, reference)
        faults = [f for mode in MODES for f in faults_in(stage, program, client, mode, reference)]
    if faults:
        pytest.fail("\n".join([f"no daemon: {reference.behaviour}", *faults]), pytrace=False)


@each_mode
def test_af_ib_first_is_for_the_default_mode_alone(stage, mode):
    program = LIBFABRIC_CLIENTS[0]
    with program.prepare(stage) as client, daemon(stage, mode):
        assert ask(stage.client.node, stage.server.address)  # so that the answer is in time
        run = observe(stage, program, client, mode.variables)
    differs = Difference.AF_IB_FIRST in mode.allowed
    assert (took_af_ib_entry(run), run.behaviour.succeeded) == (differs, not differs), run.result


@each_mode
def test_sigpipe_after_an_outright_stop_is_for_the_default_mode_alone(stage, mode):
    with daemon(stage, mode):
        command = [probe("survivor-probe"), stage.server.address]
        job = stage.client.node.spawn(command, mode.variables)
        job.wait_for_output("waiting")
    job.signal(signal.SIGUSR1)
    result = job.wait(check=False)
    dies = Difference.SIGPIPE_AFTER_STOP in mode.allowed
    assert result.status == (-signal.SIGPIPE if dies else 0), result


def test_the_chosen_pairs_exist_and_cover_every_program_and_site():
    pairs = {(site.name, program.name) for site, program in cases.chosen()}
    assert pairs == {(site, name) for site, names in cases.CHOSEN.items() for name in names}
    assert {site for site, _ in pairs} == {site.name for site in SITES}
    assert {program for _, program in pairs} == {program.name for program in PROGRAMS}
