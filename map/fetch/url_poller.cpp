// SPDX-License-Identifier: MIT
// One URL's loop, and what it says about each thing that can go wrong.
#include "url_poller.hpp"

#include "lease_file.hpp"
#include "map_file.hpp"

#include <thread>

namespace ibr::fabric {
namespace {

constexpr Downloader::Limits lease_limits{lease_header.max_file_size, std::chrono::seconds(5)};
constexpr Downloader::Limits map_limits{map_header.max_file_size, std::chrono::minutes(2), true};

constexpr int intervals_between_spare_polls = 10;
constexpr int most_intervals_after_bad_map = 20;

} // namespace

UrlPoller::UrlPoller(const std::string& url, const config::MapSettings& settings,
                     FetchedFolder& folder, std::mutex& log_mutex)
    : url_(url.ends_with('/') ? url : url + '/'), settings_(settings), folder_(folder),
      log_mutex_(log_mutex)
{
}

Duration UrlPoller::jittered(Duration duration, double least, double most)
{
    return std::chrono::duration_cast<Duration>(
        duration * std::uniform_real_distribution(least, most)(random_));
}

void UrlPoller::report(LogLevel level, std::string_view text)
{
    const std::scoped_lock lock(log_mutex_);
    condition_.set(level, fmt::format("{}: {}", without_credentials(url_), text));
}

// The random rests keep nodes that were started together from polling together.
void UrlPoller::run()
{
    std::this_thread::sleep_for(jittered(settings_.interval, 0, 1));
    for (int skipped = intervals_between_spare_polls;; ++skipped) {
        if (skipped >= intervals_between_spare_polls || folder_.needs(url_)) {
            skipped = 0;
            try {
                poll();
            } catch (const std::runtime_error& error) {
                report(LogLevel::warning, error.what());
            }
        }
        std::this_thread::sleep_for(jittered(settings_.interval, 0.8, 1));
    }
}

void UrlPoller::poll()
{
    std::optional<Bytes> file;
    Lease lease;
    try {
        file = downloader_.get(url_ + std::string(published_lease_name), lease_limits);
        if (!file)
            return report(LogLevel::info,
                          "there is no lease, which is normal for a standby SM; "
                          "otherwise check the URL, its permissions and the publisher");
        lease = decode_lease(*file, settings_.public_keys);
    } catch (const std::runtime_error& error) {
        throw std::runtime_error(fmt::format("cannot use the lease: {}", error.what()));
    }
    if (std::chrono::system_clock::now() >= lease.agreed_at + lease.duration)
        return report(LogLevel::info,
                      "the lease has lapsed, which is normal for a standby SM; otherwise the "
                      "publisher has stopped, a proxy keeps an old copy, or a clock is wrong");
    if (!folder_.wants(lease, url_))
        return;

    std::optional<Bytes> map;
    if (!folder_.has_map(lease.map) && !(map = download_map(lease.map)))
        return;
    folder_.install(lease, url_, *file, map);
    report(LogLevel::info, fmt::format("following the SM {}", to_string(lease.sm_guid)));
}

// Returns nothing if it is too soon after a failure, or if another URL is at work on this map. When
// servers are slow, asking more of them would only make that worse.
std::optional<Bytes> UrlPoller::download_map(const Hash& hash)
{
    const Time now = std::chrono::steady_clock::now();
    if (now < retry_map_at_ || !folder_.claim_download(hash, now + map_limits.time))
        return std::nullopt;
    try {
        std::optional<Bytes> map = downloader_.get(url_ + map_file_name(hash), map_limits);
        if (!map)
            throw std::runtime_error("it is missing");
        check_map_hash(*map, hash);
        rest_after_bad_map_ = {};
        return map;
    } catch (const std::runtime_error& error) {
        folder_.give_up_claim(hash);
        rest_after_bad_map_ = std::clamp(2 * rest_after_bad_map_, settings_.interval,
                                         most_intervals_after_bad_map * settings_.interval);
        retry_map_at_ = std::chrono::steady_clock::now() + jittered(rest_after_bad_map_, 0.5, 1);
        throw std::runtime_error(
            fmt::format("cannot use the map that the lease names: {}", error.what()));
    }
}

} // namespace ibr::fabric
