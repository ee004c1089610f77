// SPDX-License-Identifier: MIT
// Orders the readings of the settings, and reports to the log and to systemd.
#include "reloader.hpp"

#include "log.hpp"
#include "service_manager.hpp"

namespace ibr {
namespace {

constexpr std::chrono::seconds longest_wait_for_reading(1);

} // namespace

Reloader::Reloader(EventLoop& loop, Background& background, config::Flags flags, Apply apply)
    : flags_(std::move(flags)), apply_(std::move(apply)), reading_(background),
      replace_reading_(loop, [this] {
          log::warning("the last reload is still reading its files; starting another");
          start_reading();
      })
{
}

void Reloader::request(Done done)
{
    if (is_stopped_)
        return;
    queued_.push_back(std::move(done));
    if (!reading_.is_running())
        start_reading();
    else if (!replace_reading_.is_set())
        replace_reading_.set_after(longest_wait_for_reading);
}

void Reloader::stop()
{
    is_stopped_ = true;
    reading_.abandon();
    replace_reading_.stop();
}

void Reloader::start_reading()
{
    replace_reading_.stop();
    for (Done& done : std::exchange(queued_, {}))
        served_by_reading_.push_back(std::move(done));
    ServiceManager::reloading();
    if (reading_.start([flags = flags_] { return read_settings(flags); },
                       [this](Settings settings) { finish(std::move(settings)); }))
        return;
    reading_.abandon();
    finish({.error = fmt::format("{} earlier reloads still hang in reading a file; mend its file "
                                 "system, or restart the daemon",
                                 LatestJob::max_threads)});
}

void Reloader::finish(Settings settings)
{
    if (settings.config && settings.hosts)
        apply_(settings);
    for (const std::string& warning : settings.warnings)
        log::warning("{}", warning);
    if (settings.error.empty())
        log::info("reloaded");
    else
        log::error("not reloaded, so the old settings stay: {}", settings.error);
    ServiceManager::ready();
    for (const Done& done : std::exchange(served_by_reading_, {}))
        done(settings.error, settings.warnings);
    if (!queued_.empty())
        start_reading();
}

} // namespace ibr
