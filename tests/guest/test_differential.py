# SPDX-License-Identifier: MIT
"""No program fares worse with the daemon than without it. --whole-matrix runs every pair."""

import signal
from dataclasses import replace

import pytest

from guest.differential import cases
from guest.differential.modes import MODES, Difference, daemon
from guest.differential.programs import LIBFABRIC_CLIENTS, PROGRAMS
from guest.differential.runs import observe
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


def may_take_af_ib_entry(site, mode):
    """With QoS on, and to a container, the daemon gives stock librdmacm no answer."""
    return Difference.AF_IB_FIRST in mode.allowed and not site.has_qos and not site.container


def avoidable_queries(site, cold, warm):
    """With QoS on, the path to a port that the first run did not use is a new one."""
    new_services = warm.services - cold.services if site.has_qos else set()
    return [query for query in warm.path_queries if query.service_id not in new_services]


def faults_in(stage, program, client, mode, reference):
    with daemon(stage, mode):
        cold = observe(stage, program, client, mode.variables)
        warm = observe(stage, program, client, mode.variables)
    for name, run in ("cold", cold), ("warm", warm):
        excused = may_take_af_ib_entry(stage.site, mode) and took_af_ib_entry(run)
        if run.behaviour != reference.behaviour and not excused:
            yield f"{mode.name}, {name}: {run.behaviour}\n{run.result}"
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
