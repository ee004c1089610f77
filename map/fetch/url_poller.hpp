// SPDX-License-Identifier: MIT
// Polls one URL for its lease, and downloads the map when the lease names a new one.
#pragma once

#include "downloader.hpp"
#include "fetched_folder.hpp"
#include "log.hpp"

#include <random>

namespace ibr::fabric {

// No failure makes it poll more often than it does when all is well.
class UrlPoller {
public:
    UrlPoller(const std::string& url, const config::MapSettings& settings, FetchedFolder& folder,
              std::mutex& log_mutex);

    // Give it a thread of its own, because a file URL on a dead server can block for ever.
    [[noreturn]] void run();

private:
    using Time = FetchedFolder::Time;

    void poll();
    std::optional<Bytes> download_map(const Hash& hash);
    void report(LogLevel level, std::string_view text);
    Duration jittered(Duration duration, double least, double most);

    std::string url_; // with a slash at its end
    const config::MapSettings& settings_;
    FetchedFolder& folder_;
    std::mutex& log_mutex_;
    Downloader downloader_;
    log::Condition condition_;
    std::mt19937 random_{std::random_device{}()};

    // A map is large, so each failure doubles the rest before the next attempt.
    Duration rest_after_bad_map_{};
    Time retry_map_at_{};
};

} // namespace ibr::fabric
