// SPDX-License-Identifier: MIT
// The queries that show a switch to be routed and alone at its LID. Each is always safe to send.
#include "forwarding_guard.hpp"

#include <utility>

namespace ibr::fabric {

ForwardingGuard::ForwardingGuard(SaReader& sa, const Inventory& inventory) : sa_(sa)
{
    for (const auto& [lid, station] : inventory)
        if (station.is_switch)
            switches_in_inventory_.insert(lid);
}

// A path that starts at the switch shows that it has a table. Some engines give a switch no route
// to our port, and a limited member has no path to itself. The ends are GIDs, because OpenSM
// searches all ports for a LID.
bool ForwardingGuard::is_routed(Guid guid, Lid lid)
{
    const Gid own = sa_.port().gid();
    const Gid gid{own.prefix, guid};
    std::optional<Path> path = sa_.path({{.dgid = own, .sgid = gid}});
    if (!path)
        path = sa_.path({{.dgid = gid, .sgid = gid}});
    return path && path->slid == lid;
}

// This query matches switches just as the dangerous one does, but it costs the SA as much too.
bool ForwardingGuard::is_only_switch_at(Lid lid)
{
    return !has_other_switches() || sa_.records<SwitchInfoRecord>(only_of(lid)).size() == 1;
}

// The SM finds a switch only by sending SMPs, and their count costs the SA almost nothing.
bool ForwardingGuard::has_other_switches()
{
    const uint32_t activity = sa_.master().activity;
    if (std::exchange(activity_, activity) != activity) {
        switches_at_sa_.clear();
        for (const SwitchInfoRecord& info : sa_.records<SwitchInfoRecord>())
            switches_at_sa_.insert(info.lid);
    }
    return switches_at_sa_ != switches_in_inventory_;
}

} // namespace ibr::fabric
