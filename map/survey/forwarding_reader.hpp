// SPDX-License-Identifier: MIT
// Asks the SA for a switch's forwarding table, but only when that is safe.
#pragma once

#include "inventory.hpp"
#include "sa_reader.hpp"

#include <set>

namespace ibr::fabric {

// OpenSM crashes if that query's LID belongs to any switch that it has found but not yet routed.
// Such a switch may join at any time, and one from another fabric may have a LID that is in use.
class ForwardingReader {
public:
    ForwardingReader(SaReader& sa, const Inventory& inventory);

    // Returns no records if it is not safe to ask. Throws SaFailure.
    std::vector<ForwardingRecord> read(Guid guid, Lid lid);

private:
    bool is_routed(Guid guid, Lid lid);
    bool is_only_switch_at(Lid lid);
    bool may_have_other_switches();

    SaReader& sa_;
    std::multiset<Lid> switches_;
    std::optional<uint32_t> activity_when_same_; // the SM's, when the SA last listed just those
    std::chrono::steady_clock::time_point next_listing_{};
};

} // namespace ibr::fabric
