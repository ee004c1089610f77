// SPDX-License-Identifier: MIT
// Parses the daemon's command line, which includes ibacm's flags.
#pragma once

#include "config.hpp"

#include <variant>

namespace ibr {

struct CommandLine {
    config::Flags flags;
    bool check_config = false;
    bool detach = false;
};

// If it has printed the help, the version or an error, it returns the status to exit with.
std::variant<CommandLine, int> parse_command_line(int argc, char** argv);

} // namespace ibr
