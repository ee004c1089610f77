// SPDX-License-Identifier: MIT
// Clears a folder of the maps that no lease names any more.
#pragma once

#include "map_file.hpp"

#include <filesystem>
#include <set>

namespace ibr::fabric {

// It removes only files that are named like a map, or like one that was left half written. Throws
// std::system_error.
inline void remove_maps_except(const std::string& folder, const std::set<Hash>& wanted)
{
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        const std::string name = entry.path().filename();
        const std::optional<Hash> hash = parse_hex(name.substr(0, name.find(map_suffix)));
        if (hash && name.find(map_suffix) != std::string::npos && !wanted.contains(*hash))
            std::filesystem::remove(entry.path());
    }
}

} // namespace ibr::fabric
