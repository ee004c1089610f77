// SPDX-License-Identifier: MIT
// Reads OpenSM's command line.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace ibr::opensm {

// What is set here overrides the options file. Every other flag of upstream's is harmless.
struct CommandLine {
    std::optional<uint64_t> guid; // zero if OpenSM is to ask for the port
    std::optional<std::string> options_file;
    std::optional<std::string> engines;
    std::optional<std::string> policy_file;
    std::optional<std::string> partition_file;
    uint64_t sweep_interval = 0;
    bool qos = false;
    bool only_prints = false;      // and so manages no subnet
    std::set<std::string> unknown; // without dashes; publish them only through shown_name()

    bool operator==(const CommandLine&) const = default;
};

// The first argument is the program's name. It is not safe in threads, since it uses getopt().
CommandLine read_command_line(std::vector<std::string> arguments);

} // namespace ibr::opensm
