// SPDX-License-Identifier: MIT
// Learns about OpenSM's processes from the files in /proc that anyone may read.
#pragma once

#include "command_line.hpp"

#include <chrono>

namespace ibr::opensm {

using Time = std::chrono::system_clock::time_point;

struct Process {
    std::string proc_folder;
    std::string pid;
    uint64_t start_ticks = 0; // since the boot
    CommandLine command_line;

    [[nodiscard]] bool still_runs() const;
    // It is early by up to one tick of 10 ms.
    [[nodiscard]] Time started() const;
    // It is unique to this run of this process. It is empty if the boot ID cannot be read.
    [[nodiscard]] std::string identity() const;
    // Whether an absolute path leads it to the same place as it leads us.
    [[nodiscard]] bool shares(const std::string& path) const;
};

// Anyone can give a process OpenSM's name, so only those of root and of our own user count.
std::vector<Process> running_opensms(const std::string& proc_folder);

} // namespace ibr::opensm
