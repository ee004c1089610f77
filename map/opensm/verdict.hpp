// SPDX-License-Identifier: MIT
// Judges whether a map can describe the paths of an OpenSM with the settings that may be in force.
#pragma once

#include "loaded_files.hpp"

namespace ibr::opensm {

// If there are several objections, it gives the first.
Settings judge(const LoadedFiles& files, const WatchOptions& options);

} // namespace ibr::opensm
