// SPDX-License-Identifier: MIT
// A made-up subnet for the tests of the fabric map: its SA's records, and its SA's paths.
#pragma once

#include "survey.hpp"
#include "witnesses.hpp"

#include <deque>

namespace ibr::fabric {

inline constexpr uint64_t test_prefix = 0xfec0ULL << 48;
inline constexpr Pkey default_pkey{0xffff};
inline constexpr LinkEnd usual_end{.mtu_cap = 5, .width = 2, .speed = 4};
inline constexpr LinkEnd small_end{.mtu_cap = 3, .width = 2, .speed = 4};
inline constexpr LinkEnd slow_end{.mtu_cap = 5, .width = 2, .speed = 1};

inline Guid guid_at(uint16_t lid)
{
    return Guid{0x1000U + lid};
}

inline PathQuery query_between(uint16_t from, uint16_t to, Pkey pkey = default_pkey)
{
    return {
        {.dgid = {test_prefix, guid_at(to)}, .sgid = {test_prefix, guid_at(from)}, .pkey = pkey}};
}

inline std::optional<Path> path_in(const std::shared_ptr<const Map>& map, const PathQuery& query)
{
    return MapView(map, *map->directory.find(query.sgid.guid)).find(query);
}

struct TestHost {
    LinkEnd end = usual_end;
    LinkEnd switch_end = usual_end;
    std::vector<Pkey> pkeys = {default_pkey};
    uint8_t lmc = 0;
};

// Everything is named by its base LID.
class TestSubnet {
public:
    SubnetRecords records;
    std::map<uint16_t, std::map<uint16_t, uint16_t>> next_hop; // by switch, and then by LID
    uint8_t sl = 0;

    void add_switch(uint16_t lid)
    {
        records.nodes.push_back({Lid{lid}, guid_at(lid), true});
        records.ports.push_back({Lid{lid}, 0});
        next_hop[lid];
    }

    // The peer is a switch, another host, or zero for none.
    void add_host(uint16_t lid, uint16_t peer, const TestHost& host = {})
    {
        hosts_[lid] = host;
        records.nodes.push_back({Lid{lid}, guid_at(lid), false});
        records.pkeys.push_back({Lid{lid}, 1, host.pkeys});
        if (peer != 0)
            connect(lid, peer, host.end, host.switch_end);
    }

    void connect(uint16_t one, uint16_t other, LinkEnd near = usual_end, LinkEnd far = usual_end)
    {
        const uint8_t port = add_port(one, other, near);
        const uint8_t other_port = add_port(other, one, far);
        records.links.push_back({Lid{one}, port, other_port, Lid{other}});
        records.links.push_back({Lid{other}, other_port, port, Lid{one}});
    }

    // Fills the forwarding tables with shortest routes.
    void route()
    {
        for (const auto& [lid, host] : hosts_) {
            std::set<uint16_t> reached;
            for (std::deque<uint16_t> queue{lid}; !queue.empty(); queue.pop_front()) {
                for (const auto& [peer, port] : ports_[queue.front()]) {
                    if (!next_hop.contains(peer) || !reached.insert(peer).second)
                        continue;
                    for (unsigned offset = 0; offset < 1U << host.lmc; ++offset)
                        next_hop[peer][lid + offset] = queue.front();
                    queue.push_back(peer);
                }
            }
        }
    }

    // Answers as an SA does, by walking the route. The rate's code is the speed's.
    [[nodiscard]] std::optional<Path> sa_path(const PathQuery& query) const
    {
        const auto from = static_cast<uint16_t>(raw(query.sgid.guid) - raw(guid_at(0)));
        const auto to = static_cast<uint16_t>(raw(query.dgid.guid) - raw(guid_at(0)));
        Path path = static_cast<const Path&>(query);
        path.slid = query.slid == Lid{} ? Lid{from} : query.slid;
        path.dlid = query.dlid == Lid{} ? Lid{to} : query.dlid;
        const auto least = walk(from, to, raw(path.dlid));
        if (!least || !walk(to, from, raw(path.slid)) ||
            membership(from, query.pkey) * membership(to, query.pkey) < 2)
            return std::nullopt;
        path.reversible = true;
        path.sl = sl;
        path.mtu = with_selector(Selector::exactly, least->mtu_cap);
        path.rate = with_selector(Selector::exactly, least->speed);
        path.lifetime = with_selector(Selector::exactly, from == to ? 0 : 18);
        return path;
    }

    [[nodiscard]] Survey survey() const
    {
        Inventory inventory = take_inventory(records);
        for (const auto& [at, hops] : next_hop) {
            std::map<uint16_t, ForwardingRecord> blocks;
            for (const auto& [lid, peer] : hops) {
                ForwardingRecord& block = blocks[lid / 64];
                block.block = lid / 64;
                block.ports.at(lid % 64) = ports_.at(at).at(peer).port;
            }
            for (const auto& [number, block] : blocks)
                inventory.at(Lid{at}).add_forwarding(block);
        }
        Layout layout = lay_out(inventory, test_prefix);
        Survey survey{.legend = layout.legend, .witnesses = choose_witnesses(layout.map)};
        // value() throws for a witness without a path, which would put an error in OpenSM's log.
        for (const auto& [group, witness] : survey.witnesses)
            layout.map.directory.answers[group] =
                answer_from(witness, sa_path(witness).value()).value();
        survey.map = std::make_shared<const Map>(std::move(layout.map));
        return survey;
    }

    // For each host, LID of a host, and P_Key of the source.
    [[nodiscard]] std::vector<PathQuery> all_queries() const
    {
        std::vector<PathQuery> queries;
        for (const auto& [from, source] : hosts_)
            for (const auto& [to, destination] : hosts_)
                for (const Pkey pkey : source.pkeys)
                    for (unsigned offset = 0; offset < 1U << destination.lmc; ++offset)
                        queries.emplace_back(query_between(from, to, pkey)).dlid =
                            Lid{static_cast<uint16_t>(to + offset)};
        return queries;
    }

private:
    uint8_t add_port(uint16_t lid, uint16_t peer, LinkEnd end)
    {
        const auto number = static_cast<uint8_t>(ports_[lid].size() + 1);
        const uint8_t lmc = hosts_.contains(lid) ? hosts_[lid].lmc : 0;
        records.ports.push_back(ports_[lid][peer] = {Lid{lid}, number, lmc, end});
        return number;
    }

    // 2 for a full member, 1 for a limited one, and otherwise 0.
    [[nodiscard]] int membership(uint16_t host, Pkey partition) const
    {
        int best = 0;
        for (const Pkey pkey : hosts_.at(host).pkeys)
            if (pkey.partition() == partition.partition())
                best = std::max(best, pkey.is_full_member() ? 2 : 1);
        return best;
    }

    [[nodiscard]] std::optional<LinkEnd> walk(uint16_t at, uint16_t to, uint16_t lid) const
    {
        uint16_t next = ports_.at(at).begin()->first;
        LinkEnd least = ports_.at(at).at(next).end;
        for (int switches = 0; at != to; ++switches) {
            for (const LinkEnd& end : {ports_.at(at).at(next).end, ports_.at(next).at(at).end}) {
                least.mtu_cap = std::min(least.mtu_cap, end.mtu_cap);
                least.speed = std::min(least.speed, end.speed);
            }
            at = next;
            if (at == to)
                break;
            if (switches == 64 || !next_hop.contains(at) || !next_hop.at(at).contains(lid))
                return std::nullopt;
            next = next_hop.at(at).at(lid);
        }
        return least;
    }

    std::map<uint16_t, TestHost> hosts_;
    std::map<uint16_t, std::map<uint16_t, PortInfoRecord>> ports_; // by owner, and then by peer
};

// Leaves 1, 2 and 3 hang on spine 4, and have the hosts 10 and 11, 20 and 21, and 30 and 31.
inline TestSubnet small_tree(LinkEnd third_uplink = usual_end, const TestHost& host_21 = {})
{
    TestSubnet subnet;
    subnet.add_switch(4);
    for (uint16_t leaf = 1; leaf <= 3; ++leaf) {
        subnet.add_switch(leaf);
        subnet.connect(leaf, 4, leaf == 3 ? third_uplink : usual_end);
        subnet.add_host(leaf * 10, leaf);
        subnet.add_host(leaf * 10 + 1, leaf, leaf == 2 ? host_21 : TestHost{});
    }
    subnet.route();
    return subnet;
}

// The file map-format-1 holds the map of this subnet, so it must stay as it is.
inline TestSubnet mixed_tree()
{
    TestSubnet subnet = small_tree(small_end, {.end = slow_end, .pkeys = {{0x7fff}, {0x8001}}});
    subnet.add_host(40, 3, {.pkeys = {{0x0001}, default_pkey}, .lmc = 2});
    subnet.route();
    subnet.next_hop[1].erase(42);
    subnet.sl = 3;
    return subnet;
}

// The file lease-format-1 holds this lease, signed with this key, so both must stay as they are.
inline constexpr std::array<uint8_t, 32> sample_seed = {1, 2, 3};

inline Lease sample_lease()
{
    using std::chrono::milliseconds;
    return {.subnet_prefix = test_prefix,
            .sm_guid = guid_at(10),
            .sm_lid = Lid{10},
            .has_qos = true,
            .generation = 1'700'000'009,
            .policy_generation = 1'700'000'001,
            .changed_at = WallTime{milliseconds{1'700'000'009'123}},
            .agreed_at = WallTime{milliseconds{1'700'000'020'456}},
            .duration = milliseconds{30'000},
            .map = {0xaa, 0xbb, 0xcc},
            .withheld = "a reason",
            .named = {{{5, 5}, {0x1'0000, 0x1'ffff}}, {{0, 7}}},
            .changed_ports = {{guid_at(11), Lid{}, 1'700'000'005, false},
                              {guid_at(20), Lid{20}, 1'700'000'009, true}}};
}

} // namespace ibr::fabric
