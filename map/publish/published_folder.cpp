// SPDX-License-Identifier: MIT
// Writes the map before the lease that names it, and removes old maps.
#include "published_folder.hpp"

#include "files.hpp"
#include "lease_file.hpp"
#include "map_file.hpp"
#include "old_maps.hpp"

#include <filesystem>

namespace ibr::fabric {

PublishedFolder::PublishedFolder(std::string path, const PrivateKey& key)
    : path_(std::move(path)), key_(key)
{
    std::filesystem::create_directories(path_);
}

std::string PublishedFolder::path_of(std::string_view name) const
{
    return fmt::format("{}/{}", path_, name);
}

uint64_t PublishedFolder::last_generation() const
try {
    const auto file = read_file(path_of(published_lease_name), lease_header.max_file_size);
    return file ? decode_lease(*file, std::vector{key_.public_key()}).generation : 0;
} catch (const std::runtime_error&) {
    return 0;
}

Hash PublishedFolder::set_map(Bytes file)
{
    map_file_ = std::move(file);
    return hash_of(map_file_);
}

void PublishedFolder::write(const Lease& lease)
try {
    const std::string map_path = path_of(map_file_name(lease.map));
    const bool is_new_map = written_map_ != lease.map;
    if (is_new_map || !std::filesystem::exists(map_path))
        replace_file(map_path, map_file_);
    replace_file(path_of(published_lease_name), encode_lease(lease, key_));
    // The previous map stays, because a node may have just read the lease that names it.
    if (is_new_map)
        remove_maps_except(path_, {lease.map, written_map_.value_or(lease.map)});
    written_map_ = lease.map;
} catch (const std::system_error& error) {
    throw WriteFailure(error.what());
}

} // namespace ibr::fabric
