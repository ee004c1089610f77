// SPDX-License-Identifier: MIT
// Shows before each attempt that the switch is routed, and alone at its LID.
#include "forwarding_reader.hpp"

namespace ibr::fabric {
namespace {

// A busy SM would otherwise have to list all switches once for each of them.
constexpr std::chrono::seconds rest_between_listings{1};

} // namespace

ForwardingReader::ForwardingReader(SaReader& sa, const Inventory& inventory) : sa_(sa)
{
    for (const auto& [lid, station] : inventory)
        if (station.is_switch)
            switches_.insert(lid);
}

std::vector<ForwardingRecord> ForwardingReader::read(Guid guid, Lid lid)
{
    for (int attempts = 2; attempts > 0; --attempts) {
        if (!is_routed(guid, lid) || !is_only_switch_at(lid))
            return {};
        if (auto records = sa_.try_forwarding(lid))
            return std::move(*records);
    }
    throw SaFailure("the SA does not answer");
}

// A path that starts at the switch shows that it has a table. Some engines give a switch no route
// to our port, and a limited member has no path to itself. The ends are GIDs, because OpenSM
// searches all ports for a LID.
bool ForwardingReader::is_routed(Guid guid, Lid lid)
{
    const Gid own = sa_.port().gid();
    const Gid gid{own.prefix, guid};
    std::optional<Path> path = sa_.path({{.dgid = own, .sgid = gid}});
    if (!path)
        path = sa_.path({{.dgid = gid, .sgid = gid}});
    return path && path->slid == lid;
}

// This query matches switches just as the dangerous one does, but it costs the SA as much too.
bool ForwardingReader::is_only_switch_at(Lid lid)
{
    return !may_have_other_switches() || sa_.records<SwitchInfoRecord>(only_of(lid)).size() == 1;
}

// The SM finds a switch only by sending SMPs, and their count costs the SA almost nothing.
bool ForwardingReader::may_have_other_switches()
{
    const uint32_t activity = sa_.master().activity;
    if (activity != activity_when_same_ && std::chrono::steady_clock::now() >= next_listing_) {
        std::multiset<Lid> listed;
        for (const SwitchInfoRecord& info : sa_.records<SwitchInfoRecord>())
            listed.insert(info.lid);
        if (listed == switches_)
            activity_when_same_ = activity;
        next_listing_ = std::chrono::steady_clock::now() + rest_between_listings;
    }
    return activity != activity_when_same_;
}

} // namespace ibr::fabric
