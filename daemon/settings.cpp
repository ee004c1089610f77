// SPDX-License-Identifier: MIT
// Reads the configuration and the hosts file, and turns their errors into text.
#include "settings.hpp"

#include "out_of_memory.hpp"

#include <fmt/format.h>

#include <future>
#include <mutex>
#include <set>
#include <thread>

namespace ibr {
namespace {

// Reloads that keep coming while one hosts file hangs must not use up every thread. The reload that
// names another file needs one too.
class HostsFileReading {
public:
    explicit HostsFileReading(const std::string& file)
    {
        constexpr size_t max_readings_of_one_file = 4;
        const std::lock_guard lock(shared().mutex);
        if (shared().files.count(file) == max_readings_of_one_file)
            throw std::runtime_error(fmt::format("{}: {} earlier readings of it still hang", file,
                                                 max_readings_of_one_file));
        entry_ = shared().files.insert(file);
    }
    HostsFileReading(const HostsFileReading&) = delete;
    HostsFileReading& operator=(const HostsFileReading&) = delete;

    ~HostsFileReading()
    {
        const std::lock_guard lock(shared().mutex);
        shared().files.erase(entry_);
    }

private:
    struct Shared {
        std::mutex mutex;
        std::multiset<std::string> files;
    };

    // It is never destroyed, because a thread may end while the process exits.
    static Shared& shared()
    {
        static auto* const instance = new Shared;
        return *instance;
    }

    std::multiset<std::string>::iterator entry_;
};

} // namespace

Settings read_config(const config::Flags& flags)
{
    Settings settings{.error = {}};
    try {
        settings.config = config::load(flags, settings.warnings);
    } catch (const std::exception& error) {
        settings.error = reason_of(error);
    }
    return settings;
}

Settings with_hosts(Settings settings)
{
    if (!settings.config)
        return settings;
    try {
        const std::string& file = settings.config->hosts_file;
        const HostsFileReading reading(file);
        settings.hosts =
            file.empty() ? std::vector<Host>{} : config::load_hosts(file, settings.warnings);
    } catch (const std::exception& error) {
        settings.error = reason_of(error);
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
