// SPDX-License-Identifier: MIT
// Tells whether the SA may be asked for a switch's forwarding table.
#pragma once

#include "inventory.hpp"
#include "sa_reader.hpp"

#include <set>

namespace ibr::fabric {

// OpenSM crashes if that query's LID belongs to any switch that it has found but not yet routed.
// Such a switch may join at any time, and one from another fabric may have a LID that is in use.
class ForwardingGuard {
public:
    ForwardingGuard(SaReader& sa, const Inventory& inventory);

    // The answer holds only for a query that follows at once.
    bool allows(Guid guid, Lid lid) { return is_routed(guid, lid) && is_only_switch_at(lid); }

private:
    bool is_routed(Guid guid, Lid lid);
    bool is_only_switch_at(Lid lid);
    bool has_other_switches();

    SaReader& sa_;
    std::multiset<Lid> switches_in_inventory_;
    std::multiset<Lid> switches_at_sa_;
    std::optional<uint32_t> activity_; // the SM's, just before the SA listed those
};

} // namespace ibr::fabric
