// SPDX-License-Identifier: MIT
// Tests the way from the SA's records to a map, and the comparison of two surveys.
#include "catch.hpp"
#include "difference.hpp"
#include "map_file.hpp"
#include "map_support.hpp"

#include <random>

namespace ibr::fabric {
namespace {

// Returns how many paths the map has. It is read back from its file, as on a node.
size_t count_exact_paths(const TestSubnet& subnet, bool must_have_all = true)
{
    const auto map = std::make_shared<const Map>(decode_map(encode_map(*subnet.survey().map)));
    size_t count = 0;
    for (const PathQuery& query : subnet.all_queries()) {
        const std::optional<Path> path = path_in(map, query);
        count += path ? 1 : 0;
        if ((path || must_have_all) && path != subnet.sa_path(query))
            FAIL("the map and the SA differ on " << to_string(query));
    }
    return count;
}

unsigned mtu_between(const TestSubnet& subnet, uint16_t from, uint16_t to)
{
    return mtu_bytes(path_in(subnet.survey().map, query_between(from, to)).value_or(Path{}).mtu);
}

TestSubnet random_subnet(std::mt19937& random)
{
    const auto pick = [&](unsigned count) { return static_cast<uint8_t>(random() % count); };
    const auto any_end = [&] {
        return std::array{usual_end, usual_end, usual_end, small_end, slow_end}.at(pick(5));
    };
    TestSubnet subnet;
    for (uint16_t lid = 1; lid <= 6; ++lid) {
        subnet.add_switch(lid);
        if (lid > 1)
            subnet.connect(lid, lid - 1, any_end(), any_end());
        if (lid > 2)
            subnet.connect(lid, 1 + pick(lid - 2), any_end(), any_end());
    }
    for (uint16_t lid = 56; lid < 80; lid += 2) {
        const Pkey second = std::array<Pkey, 3>{{{0x8001}, {0x0001}, {0x8002}}}.at(pick(3));
        const TestHost host{any_end(), any_end(), {default_pkey, second}, pick(2)};
        subnet.add_host(lid, 1 + pick(6), host);
    }
    subnet.route();
    return subnet;
}

// Sends one LID another way at one switch, which may make a detour, a loop or a dead end.
void misroute(TestSubnet& subnet, std::mt19937& random)
{
    const LinkRecord link = subnet.records.links.at(random() % subnet.records.links.size());
    if (subnet.next_hop.contains(raw(link.from)))
        subnet.next_hop[raw(link.from)][56 + random() % 24] = raw(link.to);
}

std::set<Guid> guids_at(std::initializer_list<uint16_t> lids)
{
    std::set<Guid> guids;
    for (const uint16_t lid : lids)
        guids.insert(guid_at(lid));
    return guids;
}

TEST_CASE("the fields of the SA's records are read at the specification's offsets")
{
    Bytes record(NodeRecord::size);
    for (size_t at = 0; at < record.size(); ++at)
        record[at] = static_cast<uint8_t>(at);
    CHECK(NodeRecord::decode(record).lid == Lid{0x0001});
    CHECK(NodeRecord::decode(record).port_guid == Guid{0x1819'1a1b'1c1d'1e1f});
    CHECK_FALSE(NodeRecord::decode(record).is_switch);
    CHECK(LinkRecord::decode(record).to_port == 3);
    CHECK(LinkRecord::decode(record).to == Lid{0x0405});
    CHECK(SwitchInfoRecord::decode(record).lid == Lid{0x0001});
    CHECK(ForwardingRecord::decode(record).block == 0x0203);
    CHECK(ForwardingRecord::decode(record).ports.back() == 71);
    CHECK(SmInfoRecord::decode(record).activity == 0x1415'1617);
    CHECK_FALSE(SmInfoRecord::decode(record).is_master);

    record[6] = 2;
    record[24] = 0xf3;
    CHECK(NodeRecord::decode(record).is_switch);
    CHECK(SmInfoRecord::decode(record).is_master);

    record[26] = 0xff;
    const PortInfoRecord info = PortInfoRecord::decode(record);
    CHECK(info.port == 2);
    CHECK(info.lmc == 6);
    CHECK(info.end == LinkEnd{0xd, 35, 2, 4, 1, 0xc000, 0x4041});

    Bytes table(PkeyTableRecord::size);
    table[8] = 0x80; // an unused entry
    table[71] = 5;
    CHECK(PkeyTableRecord::decode(table).pkeys == std::vector<Pkey>{{5}});
}

TEST_CASE("an inventory leaves out the ports whose records do not fit together")
{
    SubnetRecords records = small_tree().records;
    std::set<Guid> expected = guids_at({20, 21});
    SECTION("two ports have one LID")
    {
        records.nodes.push_back({Lid{20}, guid_at(99)});
        expected = guids_at({20});
    }
    SECTION("two ports have one GUID")
    {
        records.nodes.push_back({Lid{99}, guid_at(20)});
        expected = guids_at({20});
    }
    SECTION("a block of LIDs covers another port")
    {
        records.ports.push_back({Lid{20}, 1, 1, usual_end});
    }
    SECTION("a LID is not unicast")
    {
        records.nodes.push_back({Lid{0}, guid_at(97)});
        records.nodes.push_back({Lid{0xc000}, guid_at(98)});
        records.nodes.push_back({Lid{0xbfff}, guid_at(99)});
        records.ports.push_back({Lid{0xbfff}, 1, 1, usual_end});
        expected = {};
    }
    std::set<Guid> kept = guids_at({1, 2, 3, 4, 10, 11, 20, 21, 30, 31});
    std::erase_if(kept, [&](Guid guid) { return expected.contains(guid); });
    std::set<Guid> found;
    for (const auto& [lid, station] : take_inventory(records))
        found.insert(station.guid);
    CHECK(found == kept);
}

TEST_CASE("an inventory joins blocks of P_Keys, and takes a switch's values from its port 0")
{
    SubnetRecords records = small_tree().records;
    records.pkeys.push_back({Lid{10}, 1, {{0x8002}, default_pkey, {0x0001}}});
    records.pkeys.push_back({Lid{1}, 0, {{0x7fff}}});
    records.pkeys.push_back({Lid{1}, 2, {{0x8002}}});
    records.ports.push_back({Lid{1}, 0, 0, {.capabilities = 0x4000}});
    const Inventory inventory = take_inventory(records);
    CHECK(inventory.at(Lid{10}).pkeys == std::vector<Pkey>{{0x0001}, {0x8002}, default_pkey});
    CHECK(inventory.at(Lid{1}).pkeys == std::vector<Pkey>{{0x7fff}});
    CHECK(inventory.at(Lid{10}).cables.at(1).kind.far.capabilities == 0x4000);
    CHECK(inventory.at(Lid{20}).cables.at(1).kind.far.capabilities == 0);
}

TEST_CASE("a cable that only one end reports carries no path")
{
    TestSubnet subnet = small_tree();
    for (LinkRecord& link : subnet.records.links)
        if (link.from == Lid{21})
            link.to = Lid{3};
    CHECK(mtu_between(subnet, 20, 21) == 0);
    CHECK(mtu_between(subnet, 21, 30) == 0);
    CHECK(count_exact_paths(subnet, false) == 25);
}

TEST_CASE("a uniform tree needs three witnesses")
{
    const Survey survey = small_tree().survey();
    CHECK(survey.witnesses.size() == 3);
    CHECK(survey.legend.leaves == std::vector{guid_at(1), guid_at(2), guid_at(3)});
    CHECK(count_exact_paths(small_tree()) == 36);
}

TEST_CASE("a small MTU at either end of a host's link touches only that host's paths")
{
    const bool is_at_host = GENERATE(true, false);
    const TestSubnet subnet = small_tree(usual_end, is_at_host ? TestHost{.end = small_end}
                                                               : TestHost{.switch_end = small_end});
    CHECK(mtu_between(subnet, 21, 10) == 1024);
    CHECK(mtu_between(subnet, 20, 21) == 1024);
    CHECK(mtu_between(subnet, 20, 10) == 4096);
    CHECK(mtu_between(subnet, 21, 21) == (is_at_host ? 1024 : 4096));
    CHECK(count_exact_paths(subnet) == 36);
}

TEST_CASE("a small MTU between switches touches only the routes that cross it")
{
    TestSubnet subnet = small_tree(small_end);
    CHECK(mtu_between(subnet, 10, 30) == 1024);
    CHECK(mtu_between(subnet, 30, 10) == 1024);
    CHECK(mtu_between(subnet, 30, 31) == 4096);
    CHECK(mtu_between(subnet, 10, 20) == 4096);

    subnet.connect(1, 3);
    subnet.next_hop[1][30] = 3;
    CHECK(mtu_between(subnet, 10, 30) == 4096);
    CHECK(mtu_between(subnet, 10, 31) == 1024);
    CHECK(mtu_between(subnet, 30, 10) == 1024);
    CHECK(count_exact_paths(subnet) == 36);
}

TEST_CASE("a broken route takes away the paths in both directions")
{
    TestSubnet subnet = small_tree();
    SECTION("no entry")
    {
        subnet.next_hop[4].erase(21);
    }
    SECTION("a loop")
    {
        subnet.next_hop[4][21] = 1;
    }
    SECTION("it ends at another host")
    {
        subnet.next_hop[4][21] = 3;
        subnet.next_hop[3][21] = 30;
    }
    CHECK(mtu_between(subnet, 10, 21) == 0);
    CHECK(mtu_between(subnet, 21, 30) == 0);
    CHECK(mtu_between(subnet, 20, 21) == 4096);
    CHECK(count_exact_paths(subnet) == 28);
}

TEST_CASE("a route may pass 64 switches and no more")
{
    TestSubnet subnet;
    for (uint16_t lid = 1; lid <= 65; ++lid) {
        subnet.add_switch(lid);
        if (lid > 1)
            subnet.connect(lid, lid - 1);
    }
    for (const uint16_t leaf : {1, 64, 65})
        subnet.add_host(100 + leaf, leaf);
    subnet.route();
    CHECK(mtu_between(subnet, 101, 164) == 4096);
    CHECK(mtu_between(subnet, 101, 165) == 0);
    CHECK(count_exact_paths(subnet) == 7);
}

TEST_CASE("two ports that are cabled to each other have paths only between them")
{
    TestSubnet subnet = small_tree();
    subnet.add_host(50, 0);
    subnet.add_host(51, 50, {.end = small_end});
    CHECK(mtu_between(subnet, 50, 51) == 1024);
    CHECK(count_exact_paths(subnet) == 36 + 4);
}

TEST_CASE("with more kinds of link than a map can number, it lacks paths and has no wrong one")
{
    const bool is_between_switches = GENERATE(true, false);
    TestSubnet subnet;
    subnet.add_switch(1);
    const uint8_t hosts = is_between_switches ? 36 : 68;
    for (uint8_t i = 0; i < hosts; ++i) {
        const LinkEnd odd{.mtu_cap = static_cast<uint8_t>(1 + i % 5), .width = i, .speed = 4};
        if (is_between_switches) {
            subnet.add_switch(2 + i);
            subnet.connect(1, 2 + i, odd);
            subnet.add_host(100 + i, 2 + i);
        } else {
            subnet.add_host(100 + i, 1, {.end = odd});
        }
    }
    subnet.route();
    const size_t count = count_exact_paths(subnet, false);
    CHECK(count > 100);
    CHECK(count < subnet.all_queries().size());
}

TEST_CASE("maps of random subnets have the SA's paths")
{
    std::mt19937 random(GENERATE(range(0U, 10U)));
    TestSubnet subnet = random_subnet(random);
    CHECK(count_exact_paths(subnet) > 144);
    for (int i = 0; i < 20; ++i)
        misroute(subnet, random);
    CHECK(count_exact_paths(subnet, false) > 0);
}

TEST_CASE("an answer that a map could not repeat is not kept")
{
    const TestSubnet subnet = small_tree();
    const PathQuery witness = subnet.survey().witnesses.rbegin()->second;
    Path path = subnet.sa_path(witness).value_or(Path{});
    REQUIRE(answer_from(witness, path));
    SECTION("hop limit")
    {
        path.hop_limit = 1;
    }
    SECTION("traffic class")
    {
        path.traffic_class = 1;
    }
    SECTION("another LID")
    {
        path.dlid = Lid{99};
    }
    SECTION("another P_Key")
    {
        path.pkey = {0x8001};
    }
    SECTION("one way")
    {
        path.reversible = false;
    }
    SECTION("no MTU")
    {
        path.mtu = 0;
    }
    CHECK_FALSE(answer_from(witness, path));
}

TEST_CASE("the difference between two surveys names the ports whose paths may have changed")
{
    TestSubnet after = small_tree();
    std::set<Guid> expected = guids_at({21});
    SECTION("nothing")
    {
        expected = {};
    }
    SECTION("a host's MTU")
    {
        after = small_tree(usual_end, {.end = small_end});
    }
    SECTION("a host's P_Keys")
    {
        after = small_tree(usual_end, {.pkeys = {{0x7fff}}});
    }
    SECTION("a lost route")
    {
        after.next_hop[1].erase(21);
    }
    SECTION("a route over like links")
    {
        after.connect(1, 2);
        after.next_hop[1][21] = 2;
        expected = {};
    }
    SECTION("a route over a small MTU")
    {
        after.connect(1, 2, small_end);
        after.next_hop[1][21] = 2;
    }
    SECTION("a new host, whose link takes the first number")
    {
        after.add_host(5, 1, {.end = slow_end});
        after.route();
        expected = guids_at({5});
    }
    SECTION("an uplink's MTU")
    {
        after = small_tree(small_end);
        expected = guids_at({10, 11, 20, 21, 30, 31});
    }
    const Survey one = small_tree().survey();
    const Survey other = after.survey();
    CHECK(difference_between(one, other).ports == expected);
    CHECK(difference_between(other, one).ports == expected);
    CHECK_FALSE(difference_between(one, other).everything);
}

TEST_CASE("a new answer for a group, or QoS being switched on, may change every path")
{
    TestSubnet subnet = small_tree();
    const Survey before = subnet.survey();
    Survey with_qos = before;
    with_qos.has_qos = true;
    CHECK(difference_between(before, with_qos).everything);
    subnet.sl = 1;
    CHECK(difference_between(before, subnet.survey()).everything);
}

TEST_CASE("after random reroutes, the old map is right for the ports outside the difference")
{
    std::mt19937 random(GENERATE(range(0U, 10U)));
    TestSubnet subnet = random_subnet(random);
    const Survey before = subnet.survey();
    for (int i = 0; i < 6; ++i)
        misroute(subnet, random);
    const Difference difference = difference_between(before, subnet.survey());
    CHECK_FALSE(difference.everything);
    CHECK(difference.ports.size() <= 6);
    for (const PathQuery& query : subnet.all_queries())
        if (!difference.ports.contains(query.sgid.guid) &&
            !difference.ports.contains(query.dgid.guid) &&
            path_in(before.map, query) != subnet.sa_path(query))
            FAIL("the old map is wrong about " << to_string(query));
}

} // namespace
} // namespace ibr::fabric
