// SPDX-License-Identifier: MIT
// Turns changes into generations and entries of the lease.
#include "lease_draft.hpp"

namespace ibr::fabric {

LeaseDraft::LeaseDraft(const PortInfo& sm_port, std::chrono::milliseconds duration,
                       uint64_t previous_generation)
    : lease_{.subnet_prefix = sm_port.gid().prefix,
             .sm_guid = sm_port.gid().guid,
             .sm_lid = sm_port.lid,
             .generation = previous_generation,
             .duration = duration}
{
}

// Generations follow the clock, so that they also rise from one SM host to the next.
uint64_t LeaseDraft::start_generation(WallTime now)
{
    const auto seconds = std::chrono::floor<std::chrono::seconds>(now.time_since_epoch()).count();
    lease_.generation = std::max(lease_.generation + 1, static_cast<uint64_t>(seconds));
    lease_.changed_at = now;
    return lease_.generation;
}

void LeaseDraft::change_policy(WallTime now)
{
    lease_.policy_generation = start_generation(now);
}

void LeaseDraft::start_map(const Hash& map, WallTime now)
{
    lease_.map = map;
    lease_.changed_ports.clear();
    listed_.clear();
    change_policy(now);
}

void LeaseDraft::set_policy(bool has_qos, const NamedByQos& named, const std::string& withheld,
                            WallTime now)
{
    if (has_qos != lease_.has_qos || named != lease_.named)
        change_policy(now);
    else if (withheld != lease_.withheld)
        start_generation(now);
    lease_.has_qos = has_qos;
    lease_.named = named;
    lease_.withheld = withheld;
}

void LeaseDraft::list_ports(const std::set<Guid>& outdated, const std::set<Guid>& changed,
                            const Directory& directory, WallTime now)
{
    std::set<Guid> news = changed;
    for (const Guid guid : outdated)
        if (!lease_.outdates(guid))
            news.insert(guid);
    for (const auto& [guid, listed] : listed_)
        if (lease_.outdates(guid) && !outdated.contains(guid))
            news.insert(guid);

    const uint64_t generation = news.empty() ? 0 : start_generation(now);
    for (const Guid guid : news) {
        const MapPort* port = directory.find(guid);
        listed_[guid] = {{guid, port ? port->lid : Lid{}, generation, !outdated.contains(guid)},
                         now};
    }

    // An entry must be in every lease that was agreed within one duration of its change.
    const bool overflows = listed_.size() > Lease::max_changed_ports;
    std::erase_if(listed_, [&](const auto& item) {
        const Listed& listed = item.second;
        return listed.port.has_changed_back &&
               (overflows || lease_.agreed_at > listed.since + lease_.duration);
    });
    if (overflows)
        change_policy(now);

    lease_.changed_ports.clear();
    for (const auto& [guid, listed] : listed_)
        lease_.changed_ports.push_back(listed.port);
}

bool LeaseDraft::has_port_waiting_since(WallTime time) const
{
    return std::ranges::any_of(listed_, [&](const auto& item) {
        const Listed& listed = item.second;
        return listed.port.lid != Lid{} && !listed.port.has_changed_back && listed.since < time;
    });
}

} // namespace ibr::fabric
