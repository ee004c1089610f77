# SPDX-License-Identifier: MIT
"""Settings of OpenSM under which the publisher gives no paths, and says why."""

import pytest

from lab.map_support import QOS_BY_SERVICE, at_once, exact, guid_of, published, using_the_map
from lab.rig import Attribute, Method, wait_until
from lab.rig.fabrics import torus

NAMES_A_PORT = f"qos-ulps\ndefault : 0\nany, target-port-guid {guid_of(5):#x} : 3\nend-qos-ulps"
PORT_GROUPS = f"""
port-groups
    port-group
        name: storage
        port-guid: {guid_of(5):#x}
    end-port-group
end-port-groups
qos-levels
    qos-level
        name: default
        sl: 0
    end-qos-level
    qos-level
        name: storage
        sl: 3
    end-qos-level
end-qos-levels
qos-match-rules
    qos-match-rule
        destination: storage
        qos-level-name: storage
    end-qos-match-rule
end-qos-match-rules
"""


def assert_withheld(site, reason):
    """The publisher, the lease and a node all give the reason, and the node asks the SA."""
    lab = site.lab
    assert reason in site.publisher.next_lease(lambda lease: lease.withheld).withheld
    site.publisher.wait_for_log(reason)
    shown = lab.node(2).run(["ibresolved-map", "show", site.publisher.folder]).stdout
    assert "path groups   0\n" in shown
    with site.daemon() as daemon, daemon.connect() as client:
        daemon.wait_for_log(reason)
        assert at_once(client, "node5") is None
        assert client.path("node5").dlid == lab.node(5).lid  # dfsssp's SL is random


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["lash", "nue", "dfsssp", "torus-2QoS", "minhop,lash"])
def test_an_engine_that_chooses_the_sl(new_lab, engine):
    lab = new_lab(fabric=torus(3, 1).topology(), qos="", opensm_args=["-R", engine])
    name = engine.split(",")[-1]
    assert_withheld(published(lab, "--accept-engine", name), f"The routing engine {name} ")


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings, reason",
    [
        ({"opensm_options": {"routing_engine": "dor"}}, "The routing engine dor (line"),
        ({"opensm_options": {"enable_quirks": "TRUE"}}, "With enable_quirks"),
        ({"opensm_options": {"adaptive_paths": "TRUE"}}, "not understood: adaptive_paths (line"),
        ({"qos": NAMES_A_PORT}, "A QoS rule names ports (line 3 of"),
        ({"qos": PORT_GROUPS}, "A QoS rule names ports (line 20 of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_setting_that_a_map_cannot_describe(new_lab, settings, reason):
    assert_withheld(published(new_lab(**settings)), reason)


@pytest.mark.slow
def test_an_administrator_vouches_for_an_engine_and_an_option(new_lab):
    lab = new_lab(opensm_options={"routing_engine": "dor", "adaptive_paths": "TRUE"})
    verify = ["ibresolved-map", "verify", "--opensm-config", lab.opensm.config_file]
    said = lab.node(1).run(verify).stdout
    assert "The publisher would give no paths: The routing engine dor" in said
    assert "in 8 of 8 rows with the SA: 0 differ" in said
    exact(published(lab, "--accept-engine", "dor", "--accept-option", "adaptive_paths"))


@pytest.mark.slow
def test_verify_finds_the_paths_that_an_engine_would_spoil(new_lab):
    lab = new_lab(fabric=torus(5, 1).topology(), qos="", opensm_args=["-R", "lash"])
    verify = ["ibresolved-map", "verify", "--opensm-config", lab.opensm.config_file]
    verdict = lab.node(1).run(verify, check=False)
    assert verdict.returncode == 1
    assert "Differs: the map says" in verdict.stdout


def test_changes_still_reach_the_nodes(new_lab):
    lab = new_lab(qos=NAMES_A_PORT)
    daemon = published(lab).daemon()
    daemon.wait_for_log("the publisher gives no paths")
    with daemon.connect() as client:
        assert client.path("node5").sl == 3
        lab.set_qos(NAMES_A_PORT.replace(": 3", ": 4"))
        wait_until(lambda: client.path("node5").sl == 4, "the new SL")

        assert client.path("node6") == lab.path(2, 6)
        lab.change_lid(6, 99)
        wait_until(lambda: client.path("node6").dlid == 99, "the new LID")


def test_a_rule_that_is_gone_from_the_file_counts_until_opensm_has_loaded_that(new_lab):
    lab = new_lab(qos=NAMES_A_PORT)
    site = published(lab)
    (lab.folder / "qos.conf").write_text(QOS_BY_SERVICE.format(1) + "\n")
    site.publisher.next_lease(lambda lease: "an earlier version" in lease.withheld)
    assert_withheld(site, "Send OpenSM a SIGHUP to load the present file")
    assert lab.path(2, 5).sl == 3

    lab.opensm.sweep()
    site.publisher.next_lease(lambda lease: not lease.withheld)
    assert exact(site).values("sl") == {1}


def test_a_file_that_was_edited_before_the_publisher_started_is_not_believed(new_lab):
    lab = new_lab(qos=NAMES_A_PORT)
    (lab.folder / "qos.conf").write_text(QOS_BY_SERVICE.format(1) + "\n")
    site = published(lab)
    assert_withheld(site, "the QoS policy in force is unknown")

    lab.opensm.sweep()
    site.publisher.next_lease(lambda lease: not lease.withheld)
    site.publisher.kill()
    site.publisher.start()
    assert not site.publisher.next_lease().withheld


def test_a_service_id_goes_to_the_sa_while_either_version_of_the_file_names_it(new_lab):
    lab = new_lab(qos=QOS_BY_SERVICE.format(1))
    site = published(lab)
    (lab.folder / "qos.conf").write_text(QOS_BY_SERVICE.format(2).replace("1234", "5678") + "\n")
    lease = site.publisher.next_lease(lambda lease: len(lease.service_ids) == 2)
    assert lease.service_ids == [(0x1234, 0x1234), (0x5678, 0x5678)]
    with using_the_map(site) as daemon, daemon.connect() as client:

        def sls(*service_ids):
            return [client.path("node5", service_id=each).sl for each in service_ids]

        assert at_once(client, "node5").sl == 1
        assert sls(0x1234, 0x5678) == [7, 1]

        lab.opensm.sweep()
        wait_until(lambda: sls(0, 0x1234, 0x5678) == [2, 2, 7], "the new policy")


@pytest.mark.slow
@pytest.mark.parametrize(
    "step, failures, status",
    [(Attribute.LINK_RECORD, 1, 0), (Attribute.PATH_RECORD, 1, 0), (Attribute.PATH_RECORD, 5, 1)],
    ids=["the read", "a row", "a row, for good"],
)
def test_verify_outlasts_a_busy_sa(lab, step, failures, status):
    verify = ["ibresolved-map", "verify", "--opensm-config", lab.opensm.config_file]
    with lab.sa.busy(method=Method.GET_TABLE, attribute=step, limit=failures):
        done = lab.node(1).run(verify, check=False)
    assert (done.returncode, done.stderr.count("the SA is busy")) == (status, failures)
    assert ("in 8 of 8 rows with the SA: 0 differ" in done.stdout) == (status == 0)
