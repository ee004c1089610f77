// SPDX-License-Identifier: MIT
// Reads the leases and maps that a person names on the command line.
#pragma once

#include "fabric/lease.hpp"
#include "fabric/map.hpp"

namespace ibr::fabric {

struct StoredMap {
    std::optional<Lease> lease; // empty if the map's own file was named
    std::shared_ptr<const Map> map;
    std::string map_path;
    size_t map_size = 0;
};

// A folder stands for its leases, and any other path for itself. Throws if a folder has none.
std::vector<std::string> files_at(const std::string& path);

// Reads a map, or a lease and the map beside it. With no keys, it checks no signature. Throws
// std::runtime_error with a message that names the file.
StoredMap read_stored_map(const std::string& path, std::span<const PublicKey> keys);

} // namespace ibr::fabric
