// SPDX-License-Identifier: MIT
// Reads the settings again, off the loop, and tells everybody who asked how it went.
#pragma once

#include "latest_job.hpp"
#include "service_manager.hpp"
#include "settings.hpp"

namespace ibr {

// A request is never answered by a reading that began before it, because the files may have changed
// since. It waits for such a reading to end, but only for a second. Then another starts beside it,
// so a reading that hangs on a dead file server does not block the reload that mends the settings.
class Reloader {
public:
    // Gets the error, or an empty string, and the warnings.
    using Done = std::function<void(const std::string&, const config::Warnings&)>;
    // Puts complete settings into effect. It may add warnings to them.
    using Apply = std::function<void(Settings&)>;

    Reloader(EventLoop& loop, Background& background, ServiceManager& service_manager,
             config::Flags flags, Apply apply);

    void request(Done done);
    // Ignores the reading in progress and all later requests.
    void stop();

private:
    void start_reading();
    void finish(Settings settings, uint64_t requests_before);

    ServiceManager& service_manager_;
    config::Flags flags_;
    Apply apply_;
    LatestJob reading_;
    Timer start_another_;
    std::map<uint64_t, Done> waiting_; // by the number of the request
    uint64_t requests_ = 0;
    bool is_stopped_ = false;
};

} // namespace ibr
