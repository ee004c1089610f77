// SPDX-License-Identifier: MIT
#include "fabric.hpp"

#include "text.hpp"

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

Snapshot::Identity PortInfo::identity() const
{
    return {gids, pkeys, lid, sm_lid, lmc, rate};
}

} // namespace ibr
