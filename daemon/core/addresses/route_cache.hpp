// SPDX-License-Identifier: MIT
// Remembers the kernel's routes to destinations, and tells which network changes affect an answer.
#pragma once

#include "addresses/endpoints.hpp"

namespace ibr {

// On a container host, links, addresses and routes come and go all day, and few of them have to do
// with IPoIB. So this keeps the routes that answers were built on, and compares changes with those.
class RouteCache {
public:
    RouteCache(RoutingTable& table, const Endpoints& endpoints)
        : table_(table), endpoints_(endpoints)
    {
    }

    // The source address that the kernel would choose.
    const std::optional<Address>& source_for(const Address& destination);
    // Whether that address belongs to this endpoint.
    bool leaves_from(const Endpoint& endpoint, const Address& destination);
    // Whether ARP or neighbour discovery on this interface would reach the destination itself.
    bool is_on_link(int interface, const Address& destination);

    // A route or a rule was added, changed or removed.
    void on_route_changed(const route::Route& changed, Invalidations& out);
    // These links, or their addresses, have changed. That can remove routes, or bring back routes
    // that were ignored for lack of carrier, and IPv4 sends no event for either.
    void on_interfaces_changed(const std::set<int>& interfaces, Invalidations& out);
    // Any route may have changed.
    void invalidate_everything(Invalidations& out);

private:
    // A whole subnet's destinations share a few routes. So 256 neighbouring addresses share one
    // block, which holds a number for each: 0 if it is unknown, or its place in routes_ plus 1.
    using Block = std::array<uint8_t, 256>;
    struct BlockKey {
        std::array<uint64_t, 2> address{}; // without its last byte
        Address::Type type{};
        int interface = 0;

        auto operator<=>(const BlockKey&) const = default;
    };

    // A route that a valid answer may depend on, with one lookup that gave it.
    struct RouteInUse {
        route::Route route;
        int interface = 0;
        Address destination;
    };

    const route::Route& look_up(int interface, const Address& destination);
    [[nodiscard]] bool leads_to_endpoint(const route::Route& route) const;
    void forget_lookups();

    RoutingTable& table_;
    const Endpoints& endpoints_;
    std::map<BlockKey, Block> blocks_;
    std::vector<route::Route> routes_;
    std::vector<RouteInUse> in_use_;
    bool has_too_many_in_use_ = false; // every change is then relevant
};

} // namespace ibr
