// SPDX-License-Identifier: MIT
// Turns an inventory into a map that lacks only the SA's answers.
#pragma once

#include "fabric/map.hpp"
#include "inventory.hpp"

#include <set>

namespace ibr::fabric {

// What a map's numbers stand for. Nodes do not need this, but two maps cannot be compared without
// it.
struct Legend {
    std::vector<Guid> leaves;               // by Leaf
    std::vector<LinkKind> links;            // by MapPort::link
    std::vector<std::set<LinkKind>> routes; // by RouteKind, from between_leaves on
};

struct Layout {
    Map map;
    Legend legend;
};

// A fabric may have more kinds of link or route than a map can number. The map then lacks the paths
// that use the others.
Layout lay_out(const Inventory& inventory, uint64_t subnet_prefix);

} // namespace ibr::fabric
