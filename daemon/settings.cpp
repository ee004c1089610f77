// SPDX-License-Identifier: MIT
// Reads the configuration and the hosts file, and turns their errors into text.
#include "settings.hpp"

#include <fmt/format.h>

#include <future>
#include <thread>

namespace ibr {

Settings read_config(const config::Flags& flags)
{
    Settings settings{.error = {}};
    try {
        settings.config = config::load(flags, settings.warnings);
    } catch (const std::exception& error) {
        settings.error = error.what();
    }
    return settings;
}

Settings with_hosts(Settings settings)
{
    if (!settings.config)
        return settings;
    try {
        const std::string& file = settings.config->hosts_file;
        settings.hosts =
            file.empty() ? std::vector<Host>{} : config::load_hosts(file, settings.warnings);
    } catch (const std::exception& error) {
        settings.error = error.what();
    }
    return settings;
}

Settings with_hosts_in_time(Settings settings)
{
    constexpr std::chrono::seconds patience(10);
    std::packaged_task reading([settings] { return with_hosts(settings); });
    std::future<Settings> result = reading.get_future();
    std::thread(std::move(reading)).detach();
    if (result.wait_for(patience) == std::future_status::ready)
        return result.get();
    settings.error = fmt::format("{}: not read within {} s", settings.config.value().hosts_file,
                                 patience.count());
    return settings;
}

} // namespace ibr
