# SPDX-License-Identifier: MIT
"""OpenSM crashes if it is asked for the forwarding table of a switch that it has not yet routed."""

import contextlib
import re

import pytest

from lab.map_support import in_the_middle_of_a_read, published
from lab.rig import Attribute, MapSite, Status
from lab.rig.fabrics import tree
from lab.rig.matrix import compare_matrix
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


def highest_switch_lid(lab):
    """That switch's forwarding table is the last to be read."""
    return max(map(int, re.findall(r"\bLID\.+(\d+)", lab.saquery(1, "SWIR"))))


@pytest.mark.slow
@pytest.mark.parametrize("lid_is_free", [True, False])
def test_a_switch_has_joined_before_a_read(lab_without_spine, lid_is_free):
    lab = lab_without_spine
    with lab.discovering(SPINE, 50 if lid_is_free else highest_switch_lid(lab)):
        site = MapSite(lab)
        site.publisher.wait_until(lambda: site.publisher.metric("reads_total"), "a read")
        assert lab.opensm.running
    site.publisher.next_lease()
    assert compare_matrix(site).wrong == []


@pytest.mark.slow
@pytest.mark.parametrize("step", [Attribute.LINK_RECORD, Attribute.FORWARDING_RECORD], ids=str)
def test_a_switch_joins_during_a_read_with_the_lid_of_another(lab_without_spine, step):
    lab = lab_without_spine
    site = published(lab)
    with contextlib.ExitStack() as stalled_sweep:
        with in_the_middle_of_a_read(site, step):
            stalled_sweep.enter_context(lab.discovering(SPINE, highest_switch_lid(lab)))
        site.publisher.metric("reads_total")  # this waits for the end of the read
        assert lab.opensm.running
    site.publisher.next_lease()
    assert compare_matrix(site).wrong == []
