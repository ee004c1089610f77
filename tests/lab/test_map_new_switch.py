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


def test_a_switch_without_a_path_is_not_asked_for_its_forwarding_table(lab):
    with lab.sa.refuse(Status.NO_RECORDS, node=1, attribute=Attribute.PATH_RECORD):
        site = MapSite(lab)
        site.publisher.next_lease()
        assert lab.sa.count(1, attribute=Attribute.FORWARDING_RECORD) == 0
    lab.opensm.sweep()
    site.publisher.next_lease(lambda lease: not lease.withheld)
    assert lab.sa.count(1, attribute=Attribute.FORWARDING_RECORD) > 0


@pytest.mark.slow
@pytest.mark.parametrize("step", [Attribute.LINK_RECORD, Attribute.FORWARDING_RECORD], ids=str)
def test_a_switch_joins_during_a_read_with_the_lid_of_another(new_lab, step):
    lab = new_lab(fabric=tree(8, 2, 2).topology(), opensm_options=PATIENT_DISCOVERY)
    lab.unlink("spine1_2")
    site = published(lab)
    last_to_be_read = max(map(int, re.findall(r"\bLID\.+(\d+)", lab.saquery(1, "SWIR"))))
    with contextlib.ExitStack() as stalled_sweep:
        with in_the_middle_of_a_read(site, step):
            stalled_sweep.enter_context(lab.discovering("spine1_2", last_to_be_read))
        site.publisher.metric("reads_total")  # this waits for the end of the read
        assert lab.opensm.running
    site.publisher.next_lease()
    assert compare_matrix(site).wrong == []
