// SPDX-License-Identifier: MIT
// Checks the folder's leases and maps, and matches them to ports.
#include "map_reading.hpp"

#include "files.hpp"
#include "lease_file.hpp"
#include "map_file.hpp"
#include "out_of_memory.hpp"

#include <filesystem>
#include <set>

namespace ibr {
namespace {

constexpr size_t max_folder_entries = 1'024;

class FolderReader {
public:
    FolderReader(const config::MapSettings& settings, std::vector<Guid> sources,
                 const DecodedMaps& earlier)
        : settings_(settings), earlier_(earlier), maps_{std::move(sources)}
    {
        try {
            for (const std::string& path : lease_paths())
                read_lease(path);
        } catch (const std::exception& error) {
            problem_ = reason_of(error);
        }
    }

    // Subnets may share a prefix and the SM's LID, so a lease must name the port's GUID.
    [[nodiscard]] MapOffer offer_for(const PortInfo& port) const
    {
        const Guid guid = port.gid().guid;
        const auto merit = [&](const fabric::Lease& lease) {
            return std::pair(lease.sm_lid == port.sm_lid, lease.agreed_at);
        };
        LeasedMap best;
        for (const auto& lease : leases_) {
            const DecodedMaps::Views& views = maps_.by_hash.at(lease->map);
            const auto view = views.find(guid);
            if ((view != views.end() || lease->find(guid)) &&
                (!best.lease || merit(*lease) > merit(*best.lease)))
                best = {lease, view != views.end() ? view->second : nullptr};
        }
        if (best.lease)
            return best;
        if (!problem_.empty())
            return MapVerdict{MapState::bad_file, problem_};
        if (!leases_.empty())
            return MapVerdict{
                MapState::foreign,
                fmt::format("no map in {} has this port, so they are of other subnets",
                            settings_.folder)};
        return MapVerdict{
            MapState::no_lease,
            fmt::format("there is no lease in {}; see the log of ibresolved-map-fetch",
                        settings_.folder)};
    }

    DecodedMaps take_maps() { return std::move(maps_); }

private:
    [[nodiscard]] std::set<std::string> lease_paths() const
    {
        std::error_code error;
        std::set<std::string> paths;
        size_t count = 0;
        for (const auto& entry : std::filesystem::directory_iterator(settings_.folder, error)) {
            if (++count > max_folder_entries)
                throw std::runtime_error(fmt::format("{} holds more than {} files",
                                                     settings_.folder, max_folder_entries));
            if (entry.path().extension() == fabric::lease_suffix)
                paths.insert(entry.path());
        }
        if (error && error != std::errc::no_such_file_or_directory)
            throw std::system_error(error, "cannot read " + settings_.folder);
        return paths;
    }

    void read_lease(std::string path)
    {
        try {
            const std::optional<Bytes> file = read_file(path, fabric::lease_header.max_file_size);
            if (!file)
                return;
            auto lease = std::make_shared<const fabric::Lease>(
                fabric::decode_lease(*file, settings_.public_keys));
            path = settings_.folder + "/" + fabric::map_file_name(lease->map);
            if (!maps_.by_hash.contains(lease->map))
                maps_.by_hash.emplace(lease->map, views_of(path, lease->map));
            leases_.push_back(std::move(lease));
        } catch (const fabric::BadFile& error) {
            problem_ = fmt::format("{}: {}", path, error.what());
        } catch (const std::system_error& error) {
            problem_ = error.what();
        } catch (const std::bad_alloc&) {
            problem_ = out_of_memory_reading(path).what();
        }
    }

    [[nodiscard]] DecodedMaps::Views views_of(const std::string& path,
                                              const fabric::Hash& hash) const
    {
        if (const auto known = earlier_.by_hash.find(hash);
            known != earlier_.by_hash.end() && earlier_.sources == maps_.sources)
            return known->second;
        const std::optional<Bytes> file = read_file(path, fabric::map_header.max_file_size);
        if (!file)
            throw fabric::BadFile("a lease names it, but it is missing");
        fabric::check_map_hash(*file, hash);
        DecodedMaps::Views views;
        for (auto& [guid, view] : fabric::decode_map_views(*file, maps_.sources))
            views[guid] = std::make_shared<const fabric::MapView>(std::move(view));
        return views;
    }

    const config::MapSettings& settings_;
    const DecodedMaps& earlier_;
    DecodedMaps maps_;
    std::vector<std::shared_ptr<const fabric::Lease>> leases_; // only those whose map is good
    std::string problem_;
};

} // namespace

MapReading read_map_folder(const config::MapSettings& settings, const std::vector<PortInfo>& ports,
                           const DecodedMaps& earlier)
{
    std::vector<Guid> sources;
    sources.reserve(ports.size());
    for (const PortInfo& port : ports)
        sources.push_back(port.gid().guid);
    FolderReader reader(settings, std::move(sources), earlier);
    MapReading reading;
    for (const PortInfo& port : ports)
        reading.offers.emplace(port.gid().guid, reader.offer_for(port));
    reading.maps = reader.take_maps();
    return reading;
}

} // namespace ibr
