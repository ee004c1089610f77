// SPDX-License-Identifier: MIT
// Orders the readings of the settings, and reports to the log and to systemd.
#include "reloader.hpp"

#include "log.hpp"

namespace ibr {
namespace {

constexpr std::chrono::seconds longest_wait_for_reading(1);

} // namespace

Reloader::Reloader(EventLoop& loop, Background& background, ServiceManager& service_manager,
                   config::Flags flags, Apply apply)
    : service_manager_(service_manager), flags_(std::move(flags)), apply_(std::move(apply)),
      reading_(background), start_another_(loop, [this] {
          log::warning("the last reload is still reading its files; starting another");
          start_reading();
      })
{
}

void Reloader::request(Done done)
{
    if (is_stopped_)
        return;
    waiting_.emplace(requests_++, std::move(done));
    if (!reading_.is_running())
        start_reading();
    else if (!start_another_.is_set())
        start_another_.set_after(longest_wait_for_reading);
}

void Reloader::stop()
{
    is_stopped_ = true;
    reading_.abandon();
    start_another_.stop();
}

void Reloader::start_reading()
{
    start_another_.stop();
    service_manager_.reloading();
    if (reading_.start(
            [flags = flags_] { return read_settings(flags); },
            [this, served = requests_](Settings settings) { finish(std::move(settings), served); }))
        return;
    reading_.abandon();
    finish({.error = fmt::format("{} earlier reloads still hang in reading a file; mend its file "
                                 "system, or restart the daemon",
                                 LatestJob::max_threads)},
           requests_);
}

void Reloader::finish(Settings settings, uint64_t requests_before)
{
    if (settings.config && settings.hosts)
        apply_(settings);
    for (const std::string& warning : settings.warnings)
        log::warning("{}", warning);
    if (settings.error.empty())
        log::info("reloaded");
    else
        log::error("not reloaded, so the old settings stay: {}", settings.error);
    if (!reading_.is_running())
        service_manager_.ready();
    while (!waiting_.empty() && waiting_.begin()->first < requests_before)
        waiting_.extract(waiting_.begin()).mapped()(settings.error, settings.warnings);
    if (!waiting_.empty() && !reading_.is_running())
        start_reading();
}

} // namespace ibr
