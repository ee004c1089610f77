// SPDX-License-Identifier: MIT
// The IPoIB interfaces, their addresses and their neighbours, as rtnetlink's messages describe
// them.
#pragma once

#include "local_node.hpp"

#include <map>

namespace ibr {

class IpoibLinks {
public:
    // Takes any message, and ignores those that are not about an IPoIB link or its addresses.
    void apply(const route::Message& message);

    [[nodiscard]] bool contains(int interface) const { return links_.contains(interface); }
    [[nodiscard]] std::vector<int> indexes() const;
    // Those that have an address.
    [[nodiscard]] std::vector<Interface> interfaces() const;

private:
    struct Link {
        route::Link link;
        // The same address can be there twice, with two prefix lengths.
        std::vector<std::pair<Address, uint8_t>> addresses;
    };

    void apply_address(const route::LocalAddress& address);

    std::map<int, Link> links_;
};

using NeighbourKey = std::pair<int, Address>; // the interface and the IP address

// The result of a dump, to which later events can be applied too.
struct NetworkState {
    IpoibLinks links;
    std::map<NeighbourKey, route::Neighbour> neighbours;

    void apply(const route::Message& message);
};

} // namespace ibr
