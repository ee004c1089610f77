// SPDX-License-Identifier: MIT
// Searches a port's GID and P_Key tables.
#include "port_info.hpp"

#include "text.hpp"

#include <algorithm>

namespace ibr {

std::string PortInfo::name() const
{
    return printable(device) + ":" + std::to_string(number);
}

std::optional<Gid> PortInfo::find_gid(Guid guid) const
{
    for (const Gid& candidate : gids)
        if (candidate.guid == guid)
            return candidate;
    return std::nullopt;
}

std::optional<Gid> PortInfo::find_source(const Gid& source) const
{
    if (std::find(gids.begin(), gids.end(), source) != gids.end())
        return source;
    return source.prefix == Gid::link_local_prefix ? find_gid(source.guid) : std::nullopt;
}

std::optional<Pkey> PortInfo::find_pkey(Pkey wanted) const
{
    std::optional<Pkey> found;
    for (const Pkey pkey : pkeys) {
        if (!pkey || pkey.partition() != wanted.partition())
            continue;
        if (pkey == wanted)
            return pkey;
        found = pkey;
    }
    return found;
}

bool PortInfo::has_several_partitions() const
{
    uint16_t first = 0;
    for (const Pkey pkey : pkeys) {
        if (first == 0)
            first = pkey.partition();
        else if (pkey && pkey.partition() != first)
            return true;
    }
    return false;
}

Snapshot::Identity PortInfo::identity() const
{
    return {gids, pkeys, lid, sm_lid, lmc, rate};
}

} // namespace ibr
