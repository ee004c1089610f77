// SPDX-License-Identifier: MIT
#pragma once

#include "config.hpp"

#include <variant>

namespace ibr {

struct CommandLine {
    config::Flags flags;
    bool check_config = false;
    bool detach = false;
};

// Or the status to exit with, once it has printed help, the version or an error.
std::variant<CommandLine, int> parse_command_line(int argc, char** argv);

} // namespace ibr
