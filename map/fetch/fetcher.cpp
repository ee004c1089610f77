// SPDX-License-Identifier: MIT
// Reads the settings, starts a thread for each URL, and waits for SIGHUP.
#include "fetcher.hpp"

#include "url_poller.hpp"

#include <csignal>
#include <list>
#include <thread>

namespace ibr::fabric {
namespace {

// The daemon reads the same file, and logs the warnings.
config::MapSettings read_map_settings(const std::string& config_file)
{
    config::Warnings warnings;
    config::MapSettings settings = config::load({.yaml_file = config_file}, warnings).map;
    if (!settings.urls.empty() && settings.public_keys.empty())
        throw config::Error("map.urls is set, but map.public_keys is not; add the key that "
                            "`ibresolved-map keygen` printed on the SM host");
    return settings;
}

// Starting afresh is the one way to be rid of a thread that hangs in a file system.
void reload(const std::string& config_file, const config::MapSettings& in_use, char** arguments)
try {
    if (read_map_settings(config_file) == in_use)
        return log::info("reloaded; the map's settings are the same");
    log::info("reloaded; starting afresh with the map's new settings");
    log::flush();
    check(execv("/proc/self/exe", arguments), "cannot start afresh");
} catch (const std::exception& error) {
    log::error("not reloaded: {}", error.what());
}

} // namespace

void fetch(const std::string& config_file, char** arguments)
{
    sigset_t hang_up;
    sigemptyset(&hang_up);
    sigaddset(&hang_up, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &hang_up, nullptr);
    std::signal(SIGPIPE, SIG_IGN);

    const config::MapSettings settings = read_map_settings(config_file);
    std::optional<FetchedFolder> folder;
    std::mutex log_mutex;
    std::list<UrlPoller> pollers;
    for (const std::string& url : settings.urls)
        pollers.emplace_back(url, settings, folder ? *folder : folder.emplace(settings), log_mutex);

    log::open({}, true, "ibresolved-map");
    if (pollers.empty())
        log::info("map.urls is not set, so there is nothing to fetch until a reload");
    for (UrlPoller& poller : pollers)
        std::thread(&UrlPoller::run, &poller).detach();
    for (int number = 0;;) {
        sigwait(&hang_up, &number);
        const std::scoped_lock lock(log_mutex);
        reload(config_file, settings, arguments);
    }
}

} // namespace ibr::fabric
