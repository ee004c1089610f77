# SPDX-License-Identifier: MIT
"""A cloud tenant's ports have a limited 0x7fff first, and the tenant's own partition second."""

import pytest

from lab.rig.cli import cli, query

PARTITIONS = "Default=0x7fff : ALL=limited, SELF=full;\ntenant=0xb : ALL=full;"
TENANT = 0x800B


@pytest.fixture
def tenant(new_lab):
    return new_lab(64, partitions=PARTITIONS)


def test_with_no_pkey_named_a_gid_or_a_name_gets_what_the_sa_gives(tenant):
    client = tenant.daemon(2, {"endpoints": None}).connect()
    for node in map(tenant.node, (1, 2, 5)):
        expected = tenant.path(2, node)
        assert client.resolve(dgid=node.gid).path == expected
        assert client.resolve(node.name).path == expected
    assert expected.pkey == TENANT
    assert client.resolve(dgid=tenant.node(5).gid, pkey=0x7FFF).path is None


def test_warming_takes_one_table_that_serves_the_tenants_partition_too(tenant):
    daemon = tenant.daemon(2, {"endpoints": None})
    daemon.wait_for_qos()
    log_before = len(tenant.opensm.log)
    cli(daemon, "warm", "node[3-64]")
    queries = tenant.sa.path_queries(2)
    assert queries < 31
    assert "ERR" not in tenant.opensm.log[log_before:]

    client = daemon.connect()
    for node in tenant.nodes[2::10]:
        assert client.resolve(dgid=node.gid, pkey=TENANT).path == tenant.path(2, node, pkey=TENANT)
    assert tenant.sa.path_queries(2) == queries


def start_as_vm(lab, number, groups):
    """With no hosts file, and the host name vmN."""
    daemon = lab.daemon(
        number,
        {"endpoints": None, "addresses": {"hosts_file": None, "system_resolver": False}},
        wrapper=["unshare", "-ru", "sh", "-c", f'hostname vm{number} && exec "$@"', "-"],
    )
    daemon.wait_until(lambda: daemon.node.multicast_listeners >= groups, "its groups")
    return daemon


def test_by_multicast_it_finds_its_like_and_a_full_member_in_the_first_round(tenant):
    asker = start_as_vm(tenant, 2, groups=2)
    start_as_vm(tenant, 5, groups=2)
    start_as_vm(tenant, 1, groups=1)  # beside the SM, so named only in the default partition
    asker.reload({"server": {"timeout": "60s"}})  # a round then takes longer than the query waits
    for number in 5, 1:
        assert query(asker, f"vm{number}")["path"]["dlid"] == tenant.node(number).lid
    assert asker.connect().resolve("vm5").path == tenant.path(2, 5)
