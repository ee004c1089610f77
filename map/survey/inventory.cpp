// SPDX-License-Identifier: MIT
// Joins the SA's records by LID.
#include "inventory.hpp"

#include <set>

namespace ibr::fabric {
namespace {

constexpr uint8_t no_forwarding_port = 255;

using PortInfos = std::map<std::pair<Lid, uint8_t>, const PortInfoRecord*>;

Inventory stations_of(const std::vector<NodeRecord>& nodes)
{
    std::map<Lid, unsigned> lids;
    std::map<Guid, unsigned> guids;
    for (const NodeRecord& node : nodes) {
        ++lids[node.lid];
        ++guids[node.port_guid];
    }
    Inventory stations;
    for (const NodeRecord& node : nodes)
        if (is_unicast(node.lid) && node.port_guid != Guid{} && lids[node.lid] == 1 &&
            guids[node.port_guid] == 1)
            stations[node.lid] = {.guid = node.port_guid, .is_switch = node.is_switch};
    return stations;
}

// In the middle of a sweep, the blocks of LIDs of two ports may overlap.
void remove_overlaps(Inventory& stations)
{
    std::set<Lid> overlapping;
    for (auto one = stations.begin(); one != stations.end(); ++one) {
        const unsigned end = raw(one->first) + (1U << one->second.lmc);
        if (end > max_unicast_lid + 1U)
            overlapping.insert(one->first);
        for (auto other = std::next(one); other != stations.end() && raw(other->first) < end;
             ++other)
            overlapping.insert({one->first, other->first});
    }
    for (const Lid lid : overlapping)
        stations.erase(lid);
}

std::optional<LinkEnd> link_end(const Inventory& stations, const PortInfos& infos, Lid lid,
                                uint8_t port)
{
    const auto station = stations.find(lid);
    if (station == stations.end())
        return std::nullopt;
    const auto own = infos.find({lid, port});
    const auto with_capabilities = station->second.is_switch ? infos.find({lid, 0}) : own;
    if (own == infos.end() || with_capabilities == infos.end())
        return std::nullopt;
    LinkEnd end = own->second->end;
    end.capabilities = with_capabilities->second->end.capabilities;
    end.capabilities_2 = with_capabilities->second->end.capabilities_2;
    return end;
}

} // namespace

void Station::add_forwarding(const ForwardingRecord& record)
{
    const size_t first = record.block * record.ports.size();
    if (first > max_unicast_lid)
        return;
    forwarding.resize(std::max(forwarding.size(), first + record.ports.size()), no_forwarding_port);
    std::ranges::copy(record.ports, &forwarding[first]);
}

Inventory take_inventory(const SubnetRecords& records)
{
    Inventory stations = stations_of(records.nodes);
    // A switch's LID and P_Keys are those of its port 0.
    const auto station_of = [&](Lid lid, uint8_t port) {
        const auto found = stations.find(lid);
        return found != stations.end() && (!found->second.is_switch || port == 0) ? &found->second
                                                                                  : nullptr;
    };

    PortInfos infos;
    for (const PortInfoRecord& info : records.ports) {
        infos[{info.lid, info.port}] = &info;
        if (Station* station = station_of(info.lid, info.port))
            station->lmc = info.lmc;
    }
    remove_overlaps(stations);

    for (const PkeyTableRecord& table : records.pkeys) {
        if (Station* station = station_of(table.lid, table.port)) {
            std::set<Pkey> pkeys(table.pkeys.begin(), table.pkeys.end());
            pkeys.insert(station->pkeys.begin(), station->pkeys.end());
            station->pkeys.assign(pkeys.begin(), pkeys.end());
        }
    }
    // A cable counts only if both its ends report it. Otherwise a port could be on two leaves.
    std::map<std::pair<Lid, uint8_t>, std::pair<Lid, uint8_t>> far_ends;
    for (const LinkRecord& link : records.links)
        far_ends[{link.from, link.from_port}] = {link.to, link.to_port};
    for (const auto& [from, to] : far_ends) {
        const auto back = far_ends.find(to);
        const auto near = link_end(stations, infos, from.first, from.second);
        const auto far = link_end(stations, infos, to.first, to.second);
        if (near && far && back != far_ends.end() && back->second == from)
            stations.at(from.first).cables[from.second] = {to.first, {*near, *far}};
    }
    return stations;
}

} // namespace ibr::fabric
