// SPDX-License-Identifier: MIT
// Tests the lookups in a map and in a lease.
#include "catch.hpp"
#include "map_support.hpp"

namespace ibr::fabric {
namespace {

TEST_CASE("a view finds a path by GID or by LID")
{
    const auto map = mixed_tree().survey().map;
    const Path expected{.dgid = {test_prefix, guid_at(40)},
                        .sgid = {test_prefix, guid_at(10)},
                        .dlid = Lid{40},
                        .slid = Lid{10},
                        .reversible = true,
                        .pkey = default_pkey,
                        .sl = 3,
                        .mtu = 0x83,
                        .rate = 0x84,
                        .lifetime = 0x92};
    PathQuery query = query_between(10, 40);
    SECTION("by GID") {}
    SECTION("by a link-local GID")
    {
        query.dgid.prefix = Gid::link_local_prefix;
    }
    SECTION("by LID")
    {
        query.dgid = {};
        query.dlid = Lid{40};
    }
    SECTION("with a service ID and a QoS class")
    {
        query.service_id = 7;
        query.qos_class = 7;
        query.has_qos_class = true;
    }
    CHECK(path_in(map, query) == expected);
}

TEST_CASE("a view leaves every other query to the SA")
{
    const auto map = mixed_tree().survey().map;
    const MapView view(map, *map->directory.find(guid_at(10)));
    PathQuery query = query_between(10, 40);
    REQUIRE(view.find(query));
    SECTION("no P_Key")
    {
        query.pkey = {};
    }
    SECTION("a partition that the source is not in")
    {
        query.pkey = {0x8001};
    }
    SECTION("another source")
    {
        query.sgid.guid = guid_at(11);
    }
    SECTION("another port's source LID")
    {
        query.slid = Lid{11};
    }
    SECTION("another subnet")
    {
        query.dgid.prefix += 1;
    }
    SECTION("an unknown port")
    {
        query.dgid.guid = guid_at(99);
    }
    SECTION("a switch")
    {
        query.dgid.guid = guid_at(1);
    }
    SECTION("a LID that the GID does not have")
    {
        query.dlid = Lid{30};
    }
    SECTION("a LID without a route")
    {
        query.dlid = Lid{42};
    }
    SECTION("a LID past the last")
    {
        query = {{.sgid = query.sgid, .dlid = Lid{44}, .pkey = query.pkey}};
    }
    SECTION("no destination")
    {
        query.dgid = {};
    }
    SECTION("an SL")
    {
        query.sl = 3;
    }
    SECTION("an MTU")
    {
        query.mtu = 0x83;
    }
    SECTION("a rate")
    {
        query.rate = 0x84;
    }
    SECTION("a lifetime")
    {
        query.lifetime = 0x92;
    }
    SECTION("a traffic class")
    {
        query.traffic_class = 1;
    }
    SECTION("a flow label")
    {
        query.flow_label = 1;
    }
    SECTION("a hop limit")
    {
        query.hop_limit = 1;
    }
    CHECK_FALSE(view.find(query));
}

TEST_CASE("a path needs a full member, and a route back to its very source LID")
{
    const auto map = mixed_tree().survey().map;
    CHECK(path_in(map, query_between(40, 21, {0x0001})));
    CHECK_FALSE(path_in(map, query_between(40, 40, {0x0001})));
    CHECK_FALSE(path_in(map, query_between(21, 10, {0x8001})));

    PathQuery query = query_between(40, 10);
    query.slid = Lid{43};
    CHECK(path_in(map, query).value_or(Path{}).slid == Lid{43});
    query.slid = Lid{42};
    CHECK_FALSE(path_in(map, query));
}

TEST_CASE("a map without paths has its ports and gives no path")
{
    const auto bare = std::make_shared<const Map>(without_paths(*small_tree().survey().map));
    CHECK(bare->directory.ports.size() == 10);
    CHECK_FALSE(path_in(bare, query_between(10, 20)));
    CHECK_FALSE(path_in(bare, query_between(10, 10)));
}

TEST_CASE("the SA may name an alias GUID only for a query by LID")
{
    PathQuery query = query_between(10, 20);
    const Path path = small_tree().sa_path(query).value_or(Path{});
    Path other = path;
    other.dgid.guid = guid_at(99);
    CHECK(agrees(query, path, path));
    CHECK_FALSE(agrees(query, path, std::nullopt));
    CHECK_FALSE(agrees(query, path, other));
    query.dgid = {};
    CHECK(agrees(query, path, other));
    other.sl = 1;
    CHECK_FALSE(agrees(query, path, other));
}

TEST_CASE("QoS rules cover both ends of their ranges, and only values that a query has")
{
    const NamedByQos named{{{0, 2}, {10, 20}}, {{0, 1}}};
    for (const uint64_t id : {1, 10, 20})
        CHECK(named.covers({{.service_id = id}}));
    for (const uint64_t id : {0, 9, 21})
        CHECK_FALSE(named.covers({{.service_id = id}}));
    CHECK(named.covers({{.qos_class = 0}, true}));
    CHECK_FALSE(named.covers({{.qos_class = 2}, true}));
}

TEST_CASE("ranges are joined where they touch")
{
    NamedByQos named{{{8, UINT64_MAX}, {1, 4}, {2, 3}, {5, 6}, {UINT64_MAX, UINT64_MAX}}};
    named.normalise();
    CHECK(named.service_ids == std::vector<Range>{{1, 6}, {8, UINT64_MAX}});
}

TEST_CASE("too many ranges are joined without losing a value")
{
    const uint64_t step = GENERATE(uint64_t{3}, UINT64_MAX / 200);
    NamedByQos named;
    for (uint64_t i = 1; i <= 200; ++i)
        named.service_ids.push_back({i * step, i * step});
    named.normalise();
    CHECK(named.service_ids.size() <= NamedByQos::max_ranges);
    for (uint64_t i = 1; i <= 200; ++i)
        REQUIRE(named.covers({{.service_id = i * step}}));
}

TEST_CASE("a lease outdates the ports that have changed and not changed back")
{
    const Lease lease = sample_lease();
    CHECK(lease.outdates(guid_at(11)));
    CHECK(lease.find(guid_at(20)));
    CHECK_FALSE(lease.outdates(guid_at(20)));
    CHECK_FALSE(lease.find(guid_at(12)));
}

TEST_CASE("a public key is read only whole")
{
    const std::string text = public_key_text({0xab, 0x01});
    CHECK(text == "ed25519:ab01" + std::string(60, '0'));
    CHECK(parse_public_key(text) == PublicKey{0xab, 0x01});
    for (const std::string& bad : {text.substr(8), text + "0", text.substr(0, 71),
                                   text.substr(0, 70) + "0x", text.substr(0, 70) + "-1"})
        CHECK_FALSE(parse_public_key(bad));
}

} // namespace
} // namespace ibr::fabric
