# SPDX-License-Identifier: MIT
"""OpenSM crashes if it is asked for the forwarding table of a switch that it has not yet routed."""

from lab.rig import Attribute, MapSite, Status


def test_a_switch_without_a_path_is_not_asked_for_its_forwarding_table(lab):
    with lab.sa.refuse(Status.NO_RECORDS, node=1, attribute=Attribute.PATH_RECORD):
        site = MapSite(lab)
        site.publisher.next_lease()
        assert lab.sa.count(1, attribute=Attribute.FORWARDING_RECORD) == 0
    lab.opensm.sweep()
    site.publisher.next_lease(lambda lease: not lease.withheld)
    assert lab.sa.count(1, attribute=Attribute.FORWARDING_RECORD) > 0
