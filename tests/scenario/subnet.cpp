// SPDX-License-Identifier: MIT
#include "subnet.hpp"

namespace ibr::scenario {
namespace {

constexpr uint64_t first_guid = 0x10'0000'0000;
constexpr uint64_t first_alias = 0x20'0000'0000;
constexpr uint8_t best_rate = 7; // 40 Gb/s

// The best code that meets the selector, or 0. The codes up to `best` must rise with their values.
uint8_t select(uint8_t wanted, uint8_t best)
{
    const uint8_t code = code_of(wanted);
    if (code == 0)
        return best;
    switch (static_cast<Selector>(wanted >> 6)) {
    case Selector::greater_than:
        return best > code ? best : 0;
    case Selector::less_than:
        return std::min<uint8_t>(best, code - 1);
    case Selector::exactly:
        return code <= best ? code : 0;
    default:
        return best;
    }
}

} // namespace

Gid gid_of(size_t node)
{
    return {Gid::link_local_prefix, Guid{first_guid + node}};
}

Gid alias_of(size_t node)
{
    return {Gid::link_local_prefix, Guid{first_alias + node}};
}

Request path_to(size_t node)
{
    return {.hint = {{.dgid = gid_of(node)}}, .owner = Owner::first_client};
}

Subnet::Subnet(size_t size, uint8_t lid_mask_bits) : lmc(lid_mask_bits)
{
    for (size_t node = 0; node < size; ++node)
        nodes.push_back({.lid = Lid{static_cast<uint16_t>((node + 1) << lmc)}});
    highest_lid = nodes.back().lid;
}

void Subnet::move(size_t node)
{
    int lid = 1 << lmc;
    while (std::ranges::any_of(nodes, [&](const Node& other) { return raw(other.lid) == lid; }))
        lid += 1 << lmc;
    nodes.at(node).lid = Lid{static_cast<uint16_t>(lid)};
    highest_lid = std::max(highest_lid, nodes[node].lid);
}

PortInfo Subnet::port_info() const
{
    const Node& us = nodes.front();
    std::vector pkeys{first_pkey};
    if (us.in_storage)
        pkeys.push_back(us.is_full_member ? storage_pkey : Pkey{storage_pkey.partition()});
    return {.device = "fake0",
            .active = active,
            .lid = us.lid,
            .lmc = lmc,
            .sm_lid = sm_lid,
            .gids = {gid_of(0), alias_of(0)},
            .pkeys = pkeys,
            .rate = best_rate,
            .mtu = us.mtu,
            .subnet_timeout = 18,
            .has_verbs = true,
            .has_reports = true};
}

std::optional<size_t> Subnet::destination(const PathQuery& query) const
{
    const auto has_lid = [&](const Node& node) {
        return query.dlid == Lid{} || raw(node.lid) >> lmc == raw(query.dlid) >> lmc;
    };
    size_t node = raw(query.dgid.guid) - first_guid;
    if (!query.dgid)
        node = static_cast<size_t>(std::ranges::find_if(nodes, has_lid) - nodes.begin());
    else if (query.dgid.prefix != Gid::link_local_prefix)
        node = nodes.size() - 1;
    else if (raw(query.dgid.guid) >= first_alias)
        node = raw(query.dgid.guid) - first_alias;
    if (node >= nodes.size() || !nodes[node].present || !has_lid(nodes[node]))
        return std::nullopt;
    return node;
}

uint8_t Subnet::service_level(const PathQuery& query) const
{
    if (qos && sl_by_service.contains(query.service_id))
        return sl_by_service.at(query.service_id);
    if (qos && query.has_qos_class && sl_by_class.contains(query.qos_class))
        return sl_by_class.at(query.qos_class);
    return default_sl;
}

std::optional<Path> Subnet::path(const PathQuery& query) const
{
    const auto node = destination(query);
    if (!node)
        return std::nullopt;
    const Node& us = nodes.front();
    const Node& peer = nodes[*node];

    Pkey pkey = first_pkey;
    const bool share_storage =
        us.in_storage && peer.in_storage && (us.is_full_member || peer.is_full_member);
    if (query.pkey ? query.pkey.partition() == storage_pkey.partition()
                   : prefers_storage && share_storage) {
        if (!share_storage)
            return std::nullopt;
        pkey = us.is_full_member ? storage_pkey : Pkey{storage_pkey.partition()};
    }
    const uint8_t sl = service_level(query);
    const uint8_t mtu = select(query.mtu, std::min(us.mtu, peer.mtu));
    const uint8_t rate = select(query.rate, best_rate);
    const bool is_our_lid = query.slid == Lid{} || raw(query.slid) >> lmc == raw(us.lid) >> lmc;
    if (mtu == 0 || rate == 0 || !is_our_lid || (qos && query.sl != 0 && query.sl != sl))
        return std::nullopt;
    return Path{.dgid = query.dgid ? query.dgid : gid_of(*node),
                .sgid = query.sgid ? query.sgid : gid_of(0),
                .dlid = query.dlid == Lid{} ? peer.lid : query.dlid,
                .slid = query.slid == Lid{} ? us.lid : query.slid,
                .traffic_class = query.traffic_class,
                .reversible = true,
                .pkey = pkey,
                .sl = query.sl != 0 ? query.sl : sl,
                .mtu = with_selector(Selector::exactly, mtu),
                .rate = with_selector(Selector::exactly, rate),
                .lifetime = with_selector(Selector::exactly, lifetime)};
}

sa::Reply Subnet::answer(const SaSend& send) const
{
    sa::Reply reply{.tid = send.tid};
    if (refused.contains(send.query.index())) {
        reply.status = sa::Status::refused;
        return reply;
    }
    const auto answer_path = [&](const PathQuery& query) {
        if (const auto found = path(query))
            reply.body = std::vector{*found};
        else
            reply.status = sa::Status::no_record;
    };
    std::visit(Overloaded{
                   [&](const sa::GetPath& get) { answer_path(get.query); },
                   [&](const sa::GetThirdPartyPath& get) { answer_path(get.query); },
                   [&](const sa::GetBulkPaths& get) {
                       auto& rows = reply.body.emplace<std::vector<Path>>();
                       PathQuery query = get.query;
                       for (size_t i = 0; i < nodes.size() && rows.size() < bulk_row_limit; ++i) {
                           query.dgid = gid_of(i);
                           if (const auto found = path(query))
                               rows.push_back(*found);
                       }
                   },
                   [&](const sa::GetClassPortInfo&) { reply.body = sa::ClassPortInfo{qos}; },
                   [&](const sa::GetLink&) { reply.body = sa::Link{highest_lid}; },
                   [&](const sa::GetSwitchInfo&) { reply.body = sa::SwitchInfo{highest_lid}; },
                   [](const sa::Subscribe&) {},
                   [&](const sa::Join& join) {
                       reply.body =
                           sa::Group{{.dgid = join.mgid,
                                      .sgid = join.port,
                                      .dlid = Lid{0xc001},
                                      .pkey = join.pkey,
                                      .mtu = with_selector(Selector::exactly, join.mtu),
                                      .rate = with_selector(Selector::exactly, join.rate)}};
                   },
               },
               send.query);
    return reply;
}

Address ip_of(size_t node, bool on_link)
{
    const std::array<uint8_t, 4> bytes = {10, static_cast<uint8_t>(!on_link),
                                          static_cast<uint8_t>(node >> 8),
                                          static_cast<uint8_t>(node)};
    return Address::ipv4(bytes.data());
}

route::Route FakeRoutes::look_up(int index, const Address& destination)
{
    ++lookups;
    const route::Prefix host{destination, static_cast<uint8_t>(destination.bytes().size() * 8)};
    if (index == 0 && by_ethernet.contains(destination))
        return {host, main_table, ethernet};
    for (const bool on_link : {true, false})
        if (const route::Prefix subnet{ip_of(0, on_link), 16};
            subnet.overlaps(host) && (index == 0 || index == interface))
            return {subnet, main_table, interface, on_link, ip_of(0)};
    return index == 0 ? route::Route{route::Prefix{destination, 0}, main_table, ethernet}
                      : route::Route{};
}

} // namespace ibr::scenario
