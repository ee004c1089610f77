// SPDX-License-Identifier: MIT
// Keeps to one OpenSM process for as long as it runs, and judges its files at each look.
#include "settings_watch.hpp"

#include "choose_process.hpp"
#include "text.hpp"
#include "verdict.hpp"

#include <fmt/format.h>

#include <utility>

namespace ibr::opensm {

struct SettingsWatch::State {
    WatchOptions options;
    std::optional<Guid> port;
    std::optional<LoadedFiles> files;
    bool process_has_changed = false; // since the last sweep
    Settings settings;
    uint64_t sa_key = default_sa_key;

    void forget_process()
    {
        process_has_changed = process_has_changed || files;
        files.reset();
    }

    LoadedFiles& look_at_files(Guid wanted)
    {
        if (port != wanted || (files && !files->process().still_runs()))
            forget_process();
        port = wanted;
        if (!files)
            files.emplace(choose_process(wanted, options), options);
        files->look();
        return *files;
    }
};

SettingsWatch::SettingsWatch(WatchOptions options) : state_(std::make_unique<State>())
{
    state_->options = std::move(options);
}

SettingsWatch::~SettingsWatch() = default;

const Settings& SettingsWatch::look(Guid port)
{
    try {
        const LoadedFiles& files = state_->look_at_files(port);
        state_->settings = judge(files, state_->options);
        state_->settings.process =
            fmt::format("{} {}", files.process().pid, files.process().start_ticks);
        state_->sa_key = files.sa_key();
    } catch (const Objection& objection) {
        state_->settings = {.objection = printable(objection.what())};
    } catch (const std::exception& error) {
        state_->settings = {.objection = printable(
                                fmt::format("Cannot read OpenSM's settings: {}.", error.what()))};
    }
    return state_->settings;
}

bool SettingsWatch::on_sweep(std::chrono::system_clock::time_point not_yet_begun)
{
    const std::optional<Guid> port = state_->port;
    if (!port)
        return true;
    try {
        const bool files_may_differ = state_->look_at_files(*port).on_sweep(not_yet_begun);
        return std::exchange(state_->process_has_changed, false) || files_may_differ;
    } catch (const std::exception&) {
        return true; // the next look() says why
    }
}

uint64_t SettingsWatch::sa_key() const
{
    return state_->sa_key;
}

} // namespace ibr::opensm
