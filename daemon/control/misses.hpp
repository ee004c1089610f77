// SPDX-License-Identifier: MIT
// What `cache` and `flush` share: the destinations of a request, and those that matched nothing.
#pragma once

#include "control/schema.hpp"
#include "resolver.hpp"

namespace ibr::control {

// Each takes a search for every pair of a port and an endpoint.
inline constexpr size_t destinations_per_turn = 32;

// It is empty if the command concerns every destination.
template <typename Typed>
std::vector<End> destinations_in(const Typed& command)
{
    std::vector<End> destinations = command.destinations.value_or(Destinations{}).ends;
    if (command.destination)
        destinations.push_back(*command.destination);
    return destinations;
}

inline Misses no_misses(const Resolver& resolver)
{
    return {std::vector<End>(), std::vector<End>(), resolver.policy().addresses.system_resolver};
}

// A GID or a LID names its port itself, so it is never unknown.
inline void add_miss(Misses& misses, const End& destination, bool is_known)
{
    misses.unmatched.value().push_back(destination);
    if (!is_known && std::holds_alternative<Address>(destination))
        misses.unknown.value().push_back(destination);
}

} // namespace ibr::control
