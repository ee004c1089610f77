// SPDX-License-Identifier: MIT
// Traces routes. Those to one LID form a tree, so each switch is visited once for each LID.
#include "route_tracer.hpp"

namespace ibr::fabric {
namespace {

// OpenSM gives no path through more switches than this.
constexpr uint8_t max_hops = 64;
constexpr size_t max_link_kinds = 64;
constexpr size_t max_route_kinds = 250;

} // namespace

RouteTracer::RouteTracer(const Inventory& inventory, const std::vector<const Station*>& leaves)
{
    std::map<const Station*, uint32_t> numbers;
    for (const auto& [lid, station] : inventory)
        if (station.is_switch)
            numbers.emplace(&station, numbers.size());
    const auto number_of = [&](const Station* station) {
        return station->is_switch ? numbers.at(station) : no_switch;
    };

    for (const auto& [lid, station] : inventory) {
        if (!station.is_switch)
            continue;
        std::vector<Exit>& exits = switches_.emplace_back(Switch{station.forwarding}).exits;
        for (const auto& [port, cable] : station.cables) {
            const uint32_t next = number_of(&inventory.at(cable.to));
            exits.resize(port + 1U);
            exits[port] = {cable.to, next, next == no_switch ? 0 : bit_for(cable.kind)};
        }
    }
    for (const Station* leaf : leaves)
        switch_of_leaf_.push_back(number_of(leaf));
    result_.resize(leaves.size());
}

// Returns zero if there are too many kinds. No route then leads over that link.
RouteTracer::LinkSet RouteTracer::bit_for(const LinkKind& kind)
{
    const auto index =
        static_cast<size_t>(std::ranges::find(link_kinds_, kind) - link_kinds_.begin());
    if (index == max_link_kinds)
        return 0;
    if (index == link_kinds_.size())
        link_kinds_.push_back(kind);
    return LinkSet{1} << index;
}

RouteKind RouteTracer::kind_of(LinkSet links)
{
    if (links == 0)
        return RouteKind::within_leaf;
    const auto index =
        static_cast<size_t>(std::ranges::find(route_kinds_, links) - route_kinds_.begin());
    if (index == max_route_kinds)
        return RouteKind::none;
    if (index == route_kinds_.size())
        route_kinds_.push_back(links);
    return static_cast<RouteKind>(static_cast<size_t>(RouteKind::between_leaves) + index);
}

// Goes forward until the rest of the way is known, and then fills in the trail backwards. A switch
// counts as a dead end while it is on the trail, which ends a loop.
RouteTracer::Route RouteTracer::trace(uint32_t from, Lid base_lid, Lid lid)
{
    uint32_t at = from;
    while (!routes_[at].is_traced) {
        Route& route = routes_[at];
        route.is_traced = true;
        const Switch& here = switches_[at];
        if (raw(lid) >= here.forwarding.size() || here.forwarding[raw(lid)] >= here.exits.size())
            break;
        const Exit& exit = here.exits[here.forwarding[raw(lid)]];
        if (exit.to == base_lid)
            route.hops = 1;
        if (exit.link == 0)
            break;
        route.links = exit.link;
        trail_.push_back(at);
        at = exit.next_switch;
    }
    for (; !trail_.empty(); trail_.pop_back()) {
        const Route rest = routes_[at];
        at = trail_.back();
        routes_[at].links |= rest.links;
        routes_[at].hops = rest.hops == 0 || rest.hops == max_hops ? 0 : rest.hops + 1;
    }
    return routes_[from];
}

const std::vector<RouteKind>& RouteTracer::routes_to(const MapPort& port, Lid lid)
{
    routes_.assign(switches_.size(), {});
    for (size_t leaf = 0; leaf < result_.size(); ++leaf) {
        if (switch_of_leaf_[leaf] == no_switch) {
            result_[leaf] = leaf == port.leaf ? RouteKind::within_leaf : RouteKind::none;
            continue;
        }
        const Route route = trace(switch_of_leaf_[leaf], port.lid, lid);
        result_[leaf] = route.hops == 0 ? RouteKind::none : kind_of(route.links);
    }
    return result_;
}

std::vector<std::set<LinkKind>> RouteTracer::route_kinds() const
{
    std::vector<std::set<LinkKind>> kinds;
    for (const LinkSet links : route_kinds_) {
        std::set<LinkKind>& crossed = kinds.emplace_back();
        for (size_t index = 0; index < link_kinds_.size(); ++index)
            if ((links >> index & 1) != 0)
                crossed.insert(link_kinds_[index]);
    }
    return kinds;
}

} // namespace ibr::fabric
