// SPDX-License-Identifier: MIT
// Installs each map before its lease, and removes what is no longer of use.
#include "fetched_folder.hpp"

#include "files.hpp"
#include "lease_file.hpp"
#include "old_maps.hpp"

#include <utility>

namespace ibr::fabric {
namespace {

constexpr int polls_before_doubt = 2;
// A standby SM has taken over, and has published, well within this time.
constexpr std::chrono::minutes longest_failover{5};
// Until then, a publisher that comes back finds its map still on the nodes.
constexpr std::chrono::hours lapsed_lease_kept_for{1};

std::optional<Lease> recent_lease(const std::string& path, std::span<const PublicKey> keys)
try {
    const Lease lease =
        decode_lease(read_file(path, lease_header.max_file_size).value_or(Bytes{}), keys);
    return std::chrono::system_clock::now() < lease.agreed_at + lapsed_lease_kept_for
               ? std::optional(lease)
               : std::nullopt;
} catch (const std::runtime_error&) {
    return std::nullopt;
}

} // namespace

FetchedFolder::FetchedFolder(const config::MapSettings& settings)
    : settings_(settings), lock_(lock_folder(settings.folder, "ibresolved-map fetch"))
{
}

std::string FetchedFolder::path_of(std::string_view name) const
{
    return fmt::format("{}/{}", settings_.folder, name);
}

bool FetchedFolder::is_supplied(const Installed& installed, Time now) const
{
    return now < installed.at + polls_before_doubt * settings_.interval;
}

// A lease from a clock that was wrong must not shut out its successors for ever.
bool FetchedFolder::is_wanted(const Lease& lease, const std::string& url) const
{
    const auto found = by_sm_.find(lease.sm_guid);
    if (found == by_sm_.end())
        return true;
    const Installed& installed = found->second;
    const Time now = std::chrono::steady_clock::now();
    const bool is_new = lease.agreed_at > installed.lease.agreed_at ||
                        (lease != installed.lease && now > installed.at + installed.lease.duration);
    return is_new && (url == installed.supplier || !is_supplied(installed, now));
}

bool FetchedFolder::wants(const Lease& lease, const std::string& url)
{
    const std::scoped_lock lock(mutex_);
    return is_wanted(lease, url);
}

bool FetchedFolder::needs(const std::string& url)
{
    const std::scoped_lock lock(mutex_);
    const Time now = std::chrono::steady_clock::now();
    bool has_any_supplier = false;
    for (const auto& [sm, installed] : by_sm_) {
        if (is_supplied(installed, now) ? installed.supplier == url
                                        : now < installed.at + longest_failover)
            return true;
        has_any_supplier |= is_supplied(installed, now);
    }
    return !has_any_supplier;
}

// A file is hashed again only if somebody has written to it.
bool FetchedFolder::has_map(const Hash& hash)
{
    const std::scoped_lock lock(mutex_);
    const std::string path = path_of(map_file_name(hash));
    std::error_code error;
    const std::pair stamp{hash, std::filesystem::last_write_time(path, error)};
    if (error || std::filesystem::file_size(path) > map_header.max_file_size)
        return false;
    if (!sound_maps_.contains(stamp) &&
        hash_of(read_file(path, map_header.max_file_size).value_or(Bytes{})) == hash)
        sound_maps_.insert(stamp);
    return sound_maps_.contains(stamp);
}

bool FetchedFolder::claim_download(const Hash& hash, Time until)
{
    const std::scoped_lock lock(mutex_);
    const Time now = std::chrono::steady_clock::now();
    std::erase_if(claimed_until_, [&](const auto& claim) { return claim.second <= now; });
    return claimed_until_.emplace(hash, until).second;
}

void FetchedFolder::give_up_claim(const Hash& hash)
{
    const std::scoped_lock lock(mutex_);
    claimed_until_.erase(hash);
}

void FetchedFolder::install(const Lease& lease, const std::string& url, ByteView lease_file,
                            const std::optional<Bytes>& map_file)
{
    const std::scoped_lock lock(mutex_);
    if (map_file) {
        replace_file(path_of(map_file_name(lease.map)), *map_file);
        claimed_until_.erase(lease.map);
    }
    if (!is_wanted(lease, url))
        return;
    replace_file(path_of(to_string(lease.sm_guid).append(lease_suffix)), lease_file);
    const Installed previous =
        std::exchange(by_sm_[lease.sm_guid], {lease, url, std::chrono::steady_clock::now()});
    if (previous.lease.map != lease.map)
        remove_old_files(previous.lease.map);
}

// The previous map stays, because the daemon may have just read the lease that names it.
void FetchedFolder::remove_old_files(const Hash& previous_map)
{
    sound_maps_.clear();
    std::set<Hash> named = {previous_map};
    for (const auto& entry : std::filesystem::directory_iterator(settings_.folder)) {
        if (entry.path().extension() != lease_suffix)
            continue;
        if (const std::optional<Lease> lease = recent_lease(entry.path(), settings_.public_keys))
            named.insert(lease->map);
        else
            std::filesystem::remove(entry.path());
    }
    remove_maps_except(settings_.folder, named);
}

} // namespace ibr::fabric
