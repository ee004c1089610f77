// SPDX-License-Identifier: MIT
// Chooses a witness for each group of paths: the one pair of ports that the SA is asked about.
#pragma once

#include "fabric/map.hpp"

namespace ibr::fabric {

inline constexpr size_t max_witnesses = 20'000;

// It leaves out the groups that cannot have a path, because OpenSM logs an error for each query
// about one. It stops at max_witnesses.
std::map<PathGroup, PathQuery> choose_witnesses(const Map& map);

// Returns nothing unless the map could give this very path from the result.
std::optional<GroupAnswer> answer_from(const PathQuery& witness, const Path& path);

} // namespace ibr::fabric
