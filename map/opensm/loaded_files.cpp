// SPDX-License-Identifier: MIT
// Applies OpenSM's rules for what it reads at its start, and what it reads again in a heavy sweep.
#include "loaded_files.hpp"

namespace ibr::opensm {
namespace {

// Whether a publisher that knew only the newest version would be cautious enough.
bool newest_says_all(const FileHistory<QosPolicy>& policy)
{
    return std::ranges::all_of(policy.versions(), [&](const auto& version) {
        return version.reading == policy.versions().back().reading;
    });
}

bool newest_says_all(const Configuration& configuration)
{
    return configuration.has_been_read && !configuration.is_in_doubt &&
           configuration.in_force().means_same_as(configuration.history.versions().back().reading);
}

void reload_options(Configuration& configuration, Time not_yet_begun)
{
    auto& history = configuration.history;
    if (!configuration.has_been_read)
        return;
    // The versions that are about to be forgotten may have left values behind.
    configuration.loaded = configuration.in_force();
    // Only one key can be tried, and the newest is the likeliest.
    if (const auto key = history.versions().back().reading.sa_key; key && configuration.had_file)
        configuration.loaded.sa_key = key;
    if (history.on_reload(not_yet_begun) && history.versions().front().exists)
        configuration.loaded.reload(history.versions().front().reading);
}

// When OpenSM meets a syntax error, it keeps the qos-ulps rules that it has read so far, and adds
// them to the next policy that it accepts.
void keep_left_over_rules(Configuration& configuration)
{
    QosPolicy& left_over = configuration.left_over;
    for (const auto& policy : configuration.policies) {
        for (const auto& version : policy.versions()) {
            if (version.reading.unclear_line == 0)
                continue;
            add_named(left_over.named, {version.reading.named.service_ids});
            left_over.ports_line = std::max(left_over.ports_line, version.reading.ports_line);
        }
    }
}

} // namespace

Options Configuration::in_force() const
{
    Options options = loaded;
    for (const auto& version : history.versions())
        options.allow_for(version.reading);
    return options;
}

LoadedFiles::LoadedFiles(Process process, const WatchOptions& options)
    : process_(std::move(process)), default_folders_(options.default_folders),
      state_(options.state_file, process_)
{
    const std::string named = process_.command_line.options_file.value_or("");
    for (const FileName& name : file_names(FileRole::options, named, default_folders_))
        configurations_.push_back({.history = {name, read_options}});
}

uint64_t LoadedFiles::sa_key() const
{
    for (const Configuration& configuration : configurations_)
        if (const auto key = configuration.loaded.sa_key)
            return *key;
    return default_sa_key;
}

void LoadedFiles::begin(Configuration& configuration) const
{
    const auto& first = configuration.history.versions().front();
    configuration.loaded = first.reading;
    configuration.had_file = first.exists;
    configuration.has_been_read = true;

    const CommandLine& flags = process_.command_line;
    const std::string policy = flags.policy_file.value_or(first.reading.policy_file);
    for (const FileName& name : file_names(FileRole::policy, policy, default_folders_))
        configuration.policies.emplace_back(name, read_qos_policy);
    const std::string partitions = flags.partition_file.value_or(first.reading.partition_file);
    for (const FileName& name : file_names(FileRole::partitions, partitions, default_folders_))
        configuration.partitions.emplace_back(name,
                                              [](std::string_view) { return std::monostate{}; });
}

void LoadedFiles::look()
{
    for (Configuration& configuration : configurations_) {
        configuration.history.look(process_, state_);
        if (configuration.history.has_gap())
            configuration.is_in_doubt = true;
        if (!configuration.has_been_read && !configuration.history.versions().empty())
            begin(configuration);
        for (auto& policy : configuration.policies)
            policy.look(process_, state_);
        for (auto& partitions : configuration.partitions)
            partitions.look(process_, state_);
    }
    save_state();
}

bool LoadedFiles::on_sweep(Time not_yet_begun)
{
    bool may_differ = false;
    const auto reload = [&](auto& history) {
        may_differ = may_differ || !history.is_settled();
        history.on_reload(not_yet_begun);
    };
    for (Configuration& configuration : configurations_) {
        may_differ = may_differ || configuration.is_in_doubt || !configuration.history.is_settled();
        reload_options(configuration, not_yet_begun);
        keep_left_over_rules(configuration);
        std::ranges::for_each(configuration.policies, reload);
        std::ranges::for_each(configuration.partitions, reload);
    }
    save_state();
    return may_differ;
}

void LoadedFiles::save_state()
{
    std::vector<StateFile::Entry> entries;
    const auto vouch = [&](const auto& history, bool says_all) {
        if (says_all && history.problem().empty() && !history.has_gap())
            entries.push_back({history.name(), history.versions().back().digest, history.changed(),
                               history.is_settled() ? Vouch::loaded : Vouch::alike});
    };
    for (const Configuration& configuration : configurations_) {
        vouch(configuration.history, newest_says_all(configuration));
        for (const auto& policy : configuration.policies)
            vouch(policy, newest_says_all(policy) && configuration.left_over == QosPolicy{});
        for (const auto& partitions : configuration.partitions)
            vouch(partitions, true);
    }
    state_.save(entries);
}

} // namespace ibr::opensm
