// SPDX-License-Identifier: MIT
// Tells leases from maps, and follows a lease to its map.
#include "stored_files.hpp"

#include "files.hpp"
#include "lease_file.hpp"
#include "map_file.hpp"
#include "out_of_memory.hpp"

#include <filesystem>

namespace ibr::fabric {
namespace {

Bytes read_stored(const std::string& path)
{
    std::optional<Bytes> file = read_file(path, map_header.max_file_size);
    if (!file)
        throw_errno("cannot read " + path, ENOENT);
    return std::move(*file);
}

} // namespace

std::vector<std::string> files_at(const std::string& path)
{
    if (!std::filesystem::is_directory(path))
        return {path};
    std::vector<std::string> leases;
    for (const auto& entry : std::filesystem::directory_iterator(path))
        if (entry.path().extension() == lease_suffix)
            leases.push_back(entry.path());
    if (leases.empty())
        throw std::runtime_error("there is no lease in " + path);
    std::ranges::sort(leases);
    return leases;
}

StoredMap read_stored_map(const std::string& path, std::span<const PublicKey> keys)
{
    StoredMap stored{.map_path = path};
    try {
        Bytes file = read_stored(path);
        if (!map_header.starts(file)) {
            stored.lease =
                keys.empty() ? decode_lease_without_checking(file) : decode_lease(file, keys);
            stored.map_path =
                std::filesystem::path(path).replace_filename(map_file_name(stored.lease->map));
            file = read_stored(stored.map_path);
            check_map_hash(file, stored.lease->map);
        }
        stored.map = std::make_shared<const Map>(decode_map(file));
        stored.map_size = file.size();
    } catch (const BadFile& error) {
        throw BadFile(fmt::format("{}: {}", stored.map_path, error.what()));
    } catch (const std::bad_alloc&) {
        throw out_of_memory_reading(stored.map_path);
    }
    return stored;
}

} // namespace ibr::fabric
