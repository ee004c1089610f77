// SPDX-License-Identifier: MIT
// Follows the forwarding tables from each leaf to a LID, and notes the kinds of link on the way.
#pragma once

#include "fabric/map.hpp"
#include "inventory.hpp"

#include <set>

namespace ibr::fabric {

class RouteTracer {
public:
    // Both must outlive the tracer.
    RouteTracer(const Inventory& inventory, const std::vector<const Station*>& leaves);

    // One kind for each leaf. The result is valid until the next call.
    const std::vector<RouteKind>& routes_to(const MapPort& port, Lid lid);
    // What the kinds that have been returned stand for, from RouteKind::between_leaves on.
    [[nodiscard]] std::vector<std::set<LinkKind>> route_kinds() const;

private:
    using LinkSet = uint64_t; // one bit for each of link_kinds_
    static constexpr uint32_t no_switch = UINT32_MAX;

    struct Exit {
        Lid to{};
        uint32_t next_switch = no_switch;
        LinkSet link = 0;
    };

    struct Switch {
        ByteView forwarding;
        std::vector<Exit> exits; // by port number
    };

    // The rest of the way, from one switch.
    struct Route {
        LinkSet links = 0;
        uint8_t hops = 0; // zero for a dead end
        bool is_traced = false;
    };

    LinkSet bit_for(const LinkKind& kind);
    RouteKind kind_of(LinkSet links);
    Route trace(uint32_t from, Lid base_lid, Lid lid);

    std::vector<Switch> switches_;
    std::vector<uint32_t> switch_of_leaf_;
    std::vector<LinkKind> link_kinds_;
    std::vector<LinkSet> route_kinds_;

    std::vector<Route> routes_;   // by switch, to the present LID
    std::vector<uint32_t> trail_; // the switches passed so far
    std::vector<RouteKind> result_;
};

} // namespace ibr::fabric
