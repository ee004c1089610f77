// SPDX-License-Identifier: MIT
// The destinations that a command line names. The functions that expand them throw Failure.
#pragma once

#include "commands.hpp"

#include <deque>

namespace ibr::cli {

// Whether it has a bracket, a comma or a blank.
bool is_host_list(const std::string& argument);

// The arguments, with each list expanded. control::parse_end() accepts every one. A list gives
// at least one host. Any other argument is kept as it is, even if it is a repeat.
std::deque<std::string> destinations_of(const Options& options);

// The hosts of the arguments and of each --file, or else those on standard input. Each comes once,
// in lower case. It is never empty.
std::deque<std::string> hosts_to_warm(const Options& options);

} // namespace ibr::cli
