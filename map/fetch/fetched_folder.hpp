// SPDX-License-Identifier: MIT
// The folder in which the fetcher keeps a lease for each SM, and the maps that they name.
#pragma once

#include "bytes.hpp"
#include "config.hpp"
#include "fd.hpp"

#include <filesystem>
#include <map>
#include <mutex>
#include <set>

namespace ibr::fabric {

// Of the URLs that offer one SM's lease, one is its supplier, until it misses two polls. The others
// are spares. Any thread may call these functions. They throw std::system_error.
class FetchedFolder {
public:
    using Time = std::chrono::steady_clock::time_point;

    // Creates the folder if it is missing, and locks it.
    explicit FetchedFolder(const config::MapSettings& settings);

    // Whether the lease is new, and no other URL supplies its SM's.
    bool wants(const Lease& lease, const std::string& url);
    bool has_map(const Hash& hash);
    // Returns false if another URL is downloading this map. Otherwise that is this caller's job
    // until this time, or until it gives up the claim.
    bool claim_download(const Hash& hash, Time until);
    void give_up_claim(const Hash& hash);
    // The files have been checked. Give the map unless has_map() is true.
    void install(const Lease& lease, const std::string& url, ByteView lease_file,
                 const std::optional<Bytes>& map_file);

    // Whether this URL is a supplier, or may be needed as one.
    bool needs(const std::string& url);

private:
    struct Installed {
        Lease lease;
        std::string supplier;
        Time at;
    };

    [[nodiscard]] std::string path_of(std::string_view name) const;
    [[nodiscard]] bool is_supplied(const Installed& installed, Time now) const;
    [[nodiscard]] bool is_wanted(const Lease& lease, const std::string& url) const;
    void remove_old_files(const Hash& previous_map);

    const config::MapSettings& settings_;
    Fd lock_;
    std::mutex mutex_;
    std::map<Guid, Installed> by_sm_;
    std::map<Hash, Time> claimed_until_;
    std::set<std::pair<Hash, std::filesystem::file_time_type>> sound_maps_;
};

} // namespace ibr::fabric
