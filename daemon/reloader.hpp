// SPDX-License-Identifier: MIT
// Reads the settings again, off the loop, and tells everybody who asked how it went.
#pragma once

#include "latest_job.hpp"
#include "settings.hpp"

namespace ibr {

// A request never shares a reading that began before it, because the files may have changed since.
// It waits for that reading to end, but only for a second. After that a new reading takes its
// place, so one that hangs on a dead file server does not block the reload that mends the settings.
class Reloader {
public:
    // Gets the error, or an empty string, and the warnings.
    using Done = std::function<void(const std::string&, const config::Warnings&)>;
    // Puts complete settings into effect. It may add warnings to them.
    using Apply = std::function<void(Settings&)>;

    Reloader(EventLoop& loop, Background& background, config::Flags flags, Apply apply);

    void request(Done done);
    // Ignores the reading in progress and all later requests.
    void stop();

private:
    void start_reading();
    void finish(Settings settings);

    config::Flags flags_;
    Apply apply_;
    LatestJob reading_;
    Timer replace_reading_;
    std::vector<Done> served_by_reading_;
    std::vector<Done> queued_;
    bool is_stopped_ = false;
};

} // namespace ibr
