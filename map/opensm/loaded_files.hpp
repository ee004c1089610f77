// SPDX-License-Identifier: MIT
// Follows the files of one OpenSM process, and what it may have loaded from them.
#pragma once

#include "file_history.hpp"
#include "options_file.hpp"
#include "qos_policy.hpp"
#include "settings_watch.hpp"

#include <variant>

namespace ibr::opensm {

// An options file, and the files that it names.
struct Configuration {
    FileHistory<Options> history;
    // The first version, as later sweeps have changed it.
    Options loaded;
    bool has_been_read = false;
    bool had_file = false;    // if it had none at its start, OpenSM never looks again
    bool is_in_doubt = false; // a sweep does not undo a version that was missed

    std::vector<FileHistory<QosPolicy>> policies;
    // What may remain of policies that OpenSM has rejected.
    QosPolicy left_over;
    // The SA shows what the partitions do, so it only matters when they change.
    std::vector<FileHistory<std::monostate>> partitions;

    // The most cautious reading of all that may be in force.
    [[nodiscard]] Options in_force() const;
};

class LoadedFiles {
public:
    LoadedFiles(Process process, const WatchOptions& options);

    [[nodiscard]] const Process& process() const { return process_; }
    // There are several if OpenSM uses its default options file, which depends on its build.
    [[nodiscard]] const std::vector<Configuration>& configurations() const
    {
        return configurations_;
    }
    [[nodiscard]] uint64_t sa_key() const;

    void look();
    // Call look() first. Returns whether the sweep may have loaded anything new.
    bool on_sweep(Time not_yet_begun);

private:
    void begin(Configuration& configuration) const;
    void save_state();

    Process process_;
    std::vector<std::string> default_folders_;
    StateFile state_;
    std::vector<Configuration> configurations_;
};

} // namespace ibr::opensm
