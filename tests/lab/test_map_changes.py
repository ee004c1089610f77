# SPDX-License-Identifier: MIT
"""A lease is never dated after a change that it does not tell of, and the nodes follow it."""

import time

import pytest

from lab.map_support import QOS_BY_SERVICE, at_once, exact, guid_of, published, using_the_map
from lab.map_support import assert_next_lease_is_right, in_the_middle_of_a_read
from lab.rig import Attribute, MapSite, wait_until
from lab.rig.cli import cli
from lab.rig.fabrics import EDR_1X, tree

PARTITIONS = "Default=0x7fff : ALL=full ;\nStorage=0x11 : {} ;"


def half_slow_tree():
    """The routes over spine2 are slow."""
    cabling = tree(12, 3, 1)
    for leaf in range(1, 5):
        cabling.connect(f"leaf{leaf}", "spine2", EDR_1X)
    return cabling.topology()


def members(*numbers):
    return PARTITIONS.format(", ".join(f"{guid_of(number):#x}=full" for number in numbers))


def assert_never_wrong(site):
    """A map may at first leave out the ports on which two reads have differed."""
    assert_next_lease_is_right(site)
    site.publisher.next_lease(
        lambda lease: all(port.has_changed_back for port in lease.changed_ports.values())
    )


def test_a_cold_node_asks_the_sa_nothing(lab):
    with using_the_map(published(lab)) as daemon, daemon.connect() as client:
        for node in lab.nodes[2:]:
            assert client.path(node.name, service_id=0x0106_1234) == lab.path(
                2, node, service_id=0x0106_1234
            )
        assert lab.sa.path_queries(2) == lab.sa.count(2, attribute=Attribute.NODE_RECORD) == 0


def test_a_port_that_goes_comes_or_gets_a_new_lid_needs_no_new_map(lab):
    site = published(lab)
    with using_the_map(site) as daemon, daemon.connect() as client:
        before = at_once(client, "node5")
        lab.unlink(5)
        assert site.publisher.next_lease().changed_ports[guid_of(5)].lid == 0
        site.publisher.wait_for_log("1 port differs from the map")
        wait_until(lambda: client.path("node5") is None, "the departure")

        lab.relink(5)
        assert site.publisher.next_lease().changed_ports[guid_of(5)].has_changed_back
        wait_until(lambda: at_once(client, "node5") == before, "the return")

        for lid in 90, 91:  # the second time, the old path is in the cache
            lab.change_lid(6, lid)
            assert site.publisher.next_lease().changed_ports[guid_of(6)].lid == lid
            wait_until(lambda: client.path("node6").dlid == lid, "the new LID")
        assert at_once(client, "node7") == lab.path(2, 7)
    assert site.publisher.server.requests(".map") == site.publisher.metric("maps_total") == 1


def test_a_port_that_is_newer_than_the_map_asks_the_sa(lab):
    lab.unlink(5)
    site = published(lab)
    first = site.publisher.lease
    lab.relink(5)
    assert site.publisher.next_lease().map_hash == first.map_hash
    with site.daemon(5) as daemon, daemon.connect() as client:
        daemon.wait_for_log("this port has come or changed since the map was made")
        assert client.path("node2") == lab.path(5, 2)
    with using_the_map(site) as daemon, daemon.connect() as client:
        assert client.path("node5") == lab.path(2, 5)


def test_a_qos_edit_reaches_the_shared_table_with_no_flush(new_lab):
    lab = new_lab(qos=QOS_BY_SERVICE.format(1))
    daemon = using_the_map(published(lab))

    def sl():
        return cli(daemon, "query", "node5").stdout.split("SL ")[1].split(",")[0]

    assert [sl(), sl()] == ["1", "1"]
    lab.set_qos(QOS_BY_SERVICE.format(2))
    wait_until(lambda: sl() == "2", "the new SL")
    assert lab.sa.path_queries(2) == 0


@pytest.mark.slow
def test_later_sweeps_do_not_repeat_a_change_of_policy(new_lab):
    """Each repeat makes every node drop its cached paths."""
    lab = new_lab(qos=QOS_BY_SERVICE.format(1))
    publisher = MapSite(lab, ["--lease", "1s"]).publisher
    publisher.next_lease()

    def settled_policy(change):
        change()
        swept = publisher.next_lease().agreed_at
        publisher.next_lease(lambda lease: lease.agreed_at > swept + 400)
        return publisher.next_lease().policy_generation  # it takes two polls to see a quiet SM

    # Slow reads keep the audits away, as on a large subnet.
    with lab.sa.delay(0.05, node=1, attribute=Attribute.LINK_RECORD):
        settled_policy(lambda: lab.set_qos(QOS_BY_SERVICE.format(2)))
        once_loaded = settled_policy(lab.opensm.sweep)
        assert settled_policy(lab.opensm.sweep) == once_loaded


@pytest.mark.slow
def test_a_change_of_policy_is_told_although_sweeps_disturb_every_read(new_lab):
    """The edit changes no path of the map, but only those that the nodes have from the SA."""
    lab = new_lab(qos=QOS_BY_SERVICE.format(1))
    publisher = MapSite(lab, ["--lease", "1s"]).publisher
    before = publisher.next_lease().policy_generation
    with lab.sa.delay(0.5, node=1, attribute=Attribute.LINK_RECORD):
        lab.set_qos(QOS_BY_SERVICE.format(1).replace(": 7", ": 6"))
        edited = time.time() * 1000
        wait_until(lambda: lab.opensm.sweep() or publisher.lease.agreed_at > edited, "a lease")
        assert publisher.lease.policy_generation > before


def test_a_peer_leaves_a_partition(new_lab):
    lab = new_lab(partitions=members(2, 5, 6))
    site = published(lab)
    to_node5 = {"dgid": lab.node(5).gid, "pkey": 0x8011}
    with using_the_map(site) as daemon, daemon.connect() as client:
        assert at_once(client, **to_node5).pkey == 0x8011
        lab.set_partitions(members(2, 6))
        assert guid_of(5) in site.publisher.next_lease().changed_ports
        wait_until(lambda: client.path(**to_node5) is None, "the path to go")


def test_no_comparison_asks_for_a_port_that_has_left_the_partition(new_lab):
    """OpenSM would log an error each time."""
    lab = new_lab(partitions=PARTITIONS.format("ALL=full"))
    publisher = published(lab).publisher
    with publisher.frozen():
        lab.set_partitions(members(*range(1, 8)).replace("0x11 :", "0x11 : ALL_SWITCHES=full,"))
    assert list(publisher.next_lease().changed_ports) == [guid_of(8)]
    errors = lab.opensm.log.count(" ERR ")
    lab.node(2).run(["ibresolved-map", "verify", "--sa-percent", "100", publisher.folder])
    assert lab.opensm.log.count(" ERR ") == errors


@pytest.mark.slow
@pytest.mark.parametrize("step", [Attribute.FORWARDING_RECORD, Attribute.LINK_RECORD], ids=str)
def test_a_reroute_during_a_read(new_lab, step):
    site = published(new_lab(fabric=half_slow_tree()))
    before = exact(site).right
    with in_the_middle_of_a_read(site, step):
        site.lab.unlink("spine1_1")
    assert_never_wrong(site)
    assert exact(site).right != before
    assert site.publisher.metric("maps_total") == 2


@pytest.mark.slow
@pytest.mark.parametrize("step", [Attribute.FORWARDING_RECORD, Attribute.PATH_RECORD], ids=str)
def test_a_policy_edit_during_a_read(new_lab, step):
    site = published(new_lab(fabric=half_slow_tree(), qos=QOS_BY_SERVICE.format(1)))
    with in_the_middle_of_a_read(site, step):
        site.lab.set_qos(QOS_BY_SERVICE.format(2))
    assert_never_wrong(site)
    assert exact(site).values("sl") == {2}
    assert site.publisher.metric("maps_total") == 2


@pytest.mark.slow
def test_no_lease_is_wrong_after_any_of_a_series_of_changes(new_lab):
    lab = new_lab(fabric=half_slow_tree(), qos=QOS_BY_SERVICE.format(1), partitions=members(2, 3))
    site = published(lab)
    for change in [
        lambda: lab.unlink("spine2"),
        lambda: lab.change_lid(4, 70),
        lambda: lab.relink("spine2"),
        lambda: lab.set_partitions(members(2, 7, 8)),
        lambda: lab.unlink("leaf4"),
        lambda: lab.restart_opensm(new_lids=True),
        lambda: lab.relink("leaf4"),
    ]:
        change()
        assert_next_lease_is_right(site, sources=lab.nodes[1:9:2])


def test_opensm_restarts_with_a_new_prefix_and_no_query_fails(lab):
    prefix = 0xFEC0_0000_0000_0001
    publisher = published(lab).publisher
    with publisher.frozen():
        lab.opensm.kill()
        with lab.opensm.config_file.open("a") as options:
            options.write(f"subnet_prefix {prefix:#x}\n")
        lab.restart_opensm()
    assert publisher.next_lease().subnet_prefix == prefix


def test_a_failover(lab):
    site = published(lab)
    standby = site.add_publisher(lab.start_standby(8))
    standby.wait_for_log("not on this host; waiting")
    assert standby.lease is None and lab.sa.count(8) == 0

    with using_the_map(site) as daemon, daemon.connect() as client:
        lab.fail_over()
        assert standby.next_lease().sm_guid == guid_of(8)
        site.publisher.wait_for_log("not on this host; waiting")
        assert standby.lease.generation >= site.publisher.lease.generation
        site.fetchers[daemon].wait_for_log(f"following the SM {guid_of(8):#018x}")
        lab.change_lid(5, 90)
        with lab.sa.drop(node=2, attribute=Attribute.PATH_RECORD):
            wait_until(lambda: at_once(client, "node6") == lab.path(2, 6), "the new SM's map")
        wait_until(lambda: client.path("node5").dlid == 90, "the new LID")


def test_a_node_takes_the_map_of_its_own_subnet(new_lab):
    """The two subnets have the same prefix, and their SMs the same LID."""
    ours, other = new_lab(), new_lab(fabric=tree(4, 2, 1).topology(first_guid=0x500000))
    site = published(ours)
    site.add_publisher(other.opensm).next_lease()
    with using_the_map(site) as daemon, daemon.connect() as client:
        wait_until(lambda: len(list(site.fetchers[daemon].folder.glob("*.lease"))) == 2, "both")
        assert at_once(client, "node8") == ours.path(2, 8)

        elsewhere = other.daemon(2, {"map": daemon.config["map"]})
        elsewhere.wait_for_log("using the fabric map of 7 ports")
        with elsewhere.connect() as its_client:
            assert at_once(its_client, "node4") == other.path(2, 4)


def test_the_publisher_asks_one_thing_at_a_time_and_rests_while_the_sa_is_silent(lab):
    site = MapSite(lab)
    site.publisher.next_lease()
    lab.unlink(5)
    site.publisher.next_lease()
    with lab.sa.busy(node=1):
        site.publisher.wait_for_log("not renewing the lease: the SA is busy")
        last = site.publisher.lease
        failures = site.publisher.metric("failures_total")
        wait_until(lambda: site.publisher.metric("failures_total") > failures + 1, "more tries")
        assert site.publisher.lease == last
    site.publisher.next_lease()
    assert site.publisher.log.count("not renewing") == 1
    assert lab.sa.most_outstanding(1) == 1
    assert " ERR " not in lab.opensm.log


def test_a_folder_that_cannot_be_written_costs_the_sa_no_reads(lab):
    publisher = published(lab).publisher
    with publisher.frozen():
        aside = publisher.folder.rename(publisher.folder.with_name("aside"))
    wait_until(lambda: publisher.metric("failures_total") >= 1, "a failure")
    reads = publisher.metric("reads_total")
    failures = publisher.metric("failures_total")
    wait_until(lambda: publisher.metric("failures_total") >= failures + 3, "more failures")
    assert publisher.metric("reads_total") == reads

    lab.unlink(5)
    aside.rename(publisher.folder)
    assert guid_of(5) in publisher.next_lease().changed_ports
