// SPDX-License-Identifier: MIT
// Compares two surveys by what they mean, since each numbers its leaves, links and routes anew.
#pragma once

#include "survey.hpp"

namespace ibr::fabric {

// Unless `everything` is set, both maps give the same path between any two ports that are not here.
struct Difference {
    std::set<Guid> ports; // they have come, gone or changed, or the routes to them have
    bool everything = false;
};

Difference difference_between(const Survey& before, const Survey& after);

} // namespace ibr::fabric
