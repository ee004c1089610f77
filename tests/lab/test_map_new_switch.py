# SPDX-License-Identifier: MIT
"""OpenSM crashes if it is asked for the forwarding table of a switch that it has not yet routed."""

import contextlib
import re

import pytest

from lab.map_support import assert_next_lease_is_right, in_the_middle_of_a_read, published
from lab.rig import Attribute, MapSite, Status, wait_until
from lab.rig.fabrics import tree
from lab.rig.opensm import PATIENT_DISCOVERY

SPINE = "spine1_2"


def test_a_switch_without_a_path_is_not_asked_for_its_forwarding_table(lab):
    with lab.sa.refuse(Status.NO_RECORDS, node=1, attribute=Attribute.PATH_RECORD):
        site = MapSite(lab)
        site.publisher.next_lease()
        assert lab.sa.count(1, attribute=Attribute.FORWARDING_RECORD) == 0
    lab.opensm.sweep()
    site.publisher.next_lease(lambda lease: not lease.withheld)
    assert lab.sa.count(1, attribute=Attribute.FORWARDING_RECORD) > 0


@pytest.fixture
def lab_without_spine(new_lab):
    lab = new_lab(fabric=tree(8, 2, 2).topology(), opensm_options=PATIENT_DISCOVERY)
    lab.unlink(SPINE)
    return lab


def switch_lids(lab):
    """In the order in which their forwarding tables are read."""
    return sorted(map(int, re.findall(r"\bLID\.+(\d+)", lab.saquery(1, "SWIR"))))


@pytest.mark.slow
@pytest.mark.parametrize("lid_is_free", [True, False])
def test_a_switch_has_joined_before_a_read(lab_without_spine, lid_is_free):
    lab = lab_without_spine
    with lab.discovering(SPINE, 50 if lid_is_free else switch_lids(lab)[-1]):
        site = MapSite(lab)
        site.publisher.wait_until(lambda: site.publisher.metric("reads_total"), "a read")
        assert lab.opensm.running
    assert_next_lease_is_right(site)


@pytest.mark.slow
@pytest.mark.parametrize("step", [Attribute.LINK_RECORD, Attribute.FORWARDING_RECORD], ids=str)
def test_a_switch_joins_during_a_read_with_the_lid_of_another(lab_without_spine, step):
    lab = lab_without_spine
    site = published(lab)
    with contextlib.ExitStack() as stalled_sweep:
        with in_the_middle_of_a_read(site, step):
            stalled_sweep.enter_context(lab.discovering(SPINE, switch_lids(lab)[-1]))
        site.publisher.metric("reads_total")  # this waits for the end of the read
        assert lab.opensm.running
    assert_next_lease_is_right(site)


@pytest.mark.slow
def test_a_switch_joins_before_a_lost_query_is_repeated(lab_without_spine):
    lab = lab_without_spine
    site = published(lab)
    with contextlib.ExitStack() as stalled_sweep:
        with lab.sa.drop(node=1, attribute=Attribute.FORWARDING_RECORD, limit=1) as drop:
            lab.opensm.sweep()
            wait_until(lambda: drop.hits, "the query")
            with site.publisher.frozen():
                stalled_sweep.enter_context(lab.discovering(SPINE, switch_lids(lab)[0]))
        site.publisher.metric("reads_total")
        assert lab.opensm.running
    assert_next_lease_is_right(site)


def test_a_quiet_sm_lists_its_switches_once_in_a_read(lab):
    lab.node(1).run(["ibresolved-map", "verify", "--opensm-config", lab.opensm.config_file])
    assert lab.sa.count(attribute=Attribute.SWITCH_INFO_RECORD) == 1
    assert lab.sa.count(attribute=Attribute.FORWARDING_RECORD) == len(switch_lids(lab)) > 1
