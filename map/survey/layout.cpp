// SPDX-License-Identifier: MIT
// Numbers the leaves, the links and the sets of P_Keys, and fills the table of routes.
#include "layout.hpp"

#include "route_tracer.hpp"

namespace ibr::fabric {
namespace {

constexpr size_t max_end_links = 64;

// The station by which an end port's leaf is known: its switch, or else the first of two ports that
// are cabled to each other.
const Station* leaf_of(const Inventory& inventory, const Station& port)
{
    if (port.is_switch || port.cables.size() != 1)
        return nullptr;
    const Station& peer = inventory.at(port.cables.begin()->second.to);
    return peer.is_switch || peer.guid < port.guid ? &peer : &port;
}

// Gives each distinct value the next number, in the order of their coming.
template <typename Value>
class Numbering {
public:
    explicit Numbering(std::vector<Value>& values) : values_(values) {}

    size_t operator()(const Value& value)
    {
        const auto [entry, is_new] = numbers_.try_emplace(value, values_.size());
        if (is_new)
            values_.push_back(value);
        return entry->second;
    }

private:
    std::vector<Value>& values_;
    std::map<Value, size_t> numbers_;
};

// Returns the station of each leaf. Leaves are in the order of their GUIDs, because neighbours tend
// to have similar routes, which then compress well.
std::vector<const Station*> list_leaves(const Inventory& inventory)
{
    std::map<Guid, const Station*> by_guid;
    for (const auto& [lid, station] : inventory)
        if (const Station* leaf = leaf_of(inventory, station))
            by_guid[leaf->guid] = leaf;
    std::vector<const Station*> leaves;
    leaves.reserve(by_guid.size());
    for (const auto& [guid, leaf] : by_guid)
        leaves.push_back(leaf);
    return leaves;
}

void list_ports(const Inventory& inventory, Directory& directory, Legend& legend)
{
    Numbering number_pkeys(directory.pkey_sets);
    Numbering number_link(legend.links);
    for (const auto& [lid, station] : inventory) {
        MapPort& port = directory.ports.emplace_back(
            MapPort{.guid = station.guid,
                    .lid = lid,
                    .lmc = station.lmc,
                    .pkey_set = static_cast<uint16_t>(number_pkeys(station.pkeys))});
        const Station* leaf = leaf_of(inventory, station);
        if (!leaf)
            continue;
        if (const size_t link = number_link(station.cables.begin()->second.kind);
            link < max_end_links) {
            port.link = static_cast<uint8_t>(link);
            port.leaf = static_cast<Leaf>(std::ranges::lower_bound(legend.leaves, leaf->guid) -
                                          legend.leaves.begin());
        }
    }
    std::ranges::sort(directory.ports, {}, &MapPort::guid);
    directory.index_lids();
}

} // namespace

Layout lay_out(const Inventory& inventory, uint64_t subnet_prefix)
{
    Layout layout;
    Directory& directory = layout.map.directory;
    const std::vector<const Station*> leaves = list_leaves(inventory);
    for (const Station* leaf : leaves)
        layout.legend.leaves.push_back(leaf->guid);
    directory.subnet_prefix = subnet_prefix;
    directory.leaf_count = static_cast<Leaf>(leaves.size());
    list_ports(inventory, directory, layout.legend);

    RouteTracer tracer(inventory, leaves);
    const size_t lid_count = directory.lid_count();
    layout.map.routes.resize(leaves.size() * lid_count);
    for (size_t number = 1; number < lid_count; ++number) {
        const Lid lid{static_cast<uint16_t>(number)};
        const MapPort* port = directory.find(lid);
        if (!port || port->leaf == no_leaf)
            continue;
        const std::vector<RouteKind>& kinds = tracer.routes_to(*port, lid);
        for (size_t leaf = 0; leaf < leaves.size(); ++leaf)
            layout.map.routes[leaf * lid_count + number] = static_cast<uint8_t>(kinds[leaf]);
    }
    layout.legend.routes = tracer.route_kinds();
    return layout;
}

} // namespace ibr::fabric
