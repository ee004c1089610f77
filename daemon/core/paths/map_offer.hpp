// SPDX-License-Identifier: MIT
// What the map's folder has for one local port, and the reasons for which a port uses no map.
#pragma once

#include "fabric/lease.hpp"
#include "fabric/map.hpp"

#include <variant>

namespace ibr {

enum class MapState : uint8_t {
    off, // no public key is set
    in_use,
    // There is no lease in force.
    no_lease,
    bad_file,
    foreign, // the leases are for other subnets
    replayed,
    wrong_clock,
    lapsed,
    // There is one, and it still tells of changes.
    port_down,
    set_aside, // until a lease that is later than a port event or a flush
    other_sm,
    withheld,
    port_changed,
    port_differs,
    contradicted,
};

// Stable words for JSON and metrics, in the order of MapState.
inline constexpr std::array<std::string_view, 15> map_state_names = {
    "off",      "in_use",      "no_lease",     "bad_file",     "foreign",
    "replayed", "wrong_clock", "lapsed",       "port_down",    "set_aside",
    "other_sm", "withheld",    "port_changed", "port_differs", "contradicted"};

constexpr std::string_view to_string(MapState state)
{
    return map_state_names.at(static_cast<size_t>(state));
}

struct MapVerdict {
    MapState state = MapState::off;
    std::string reason; // for people; empty if the map is off or in use
};

// Its signature and its map's hash have been checked, but not its time.
struct LeasedMap {
    std::shared_ptr<const fabric::Lease> lease;
    std::shared_ptr<const fabric::MapView> view; // null if the port is newer than the map
};

// A lease that names the port, or else the reason why there is none.
using MapOffer = std::variant<MapVerdict, LeasedMap>;

} // namespace ibr
