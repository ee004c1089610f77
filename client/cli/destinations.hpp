// SPDX-License-Identifier: MIT
// The destinations that a command line names. Both functions throw Failure.
#pragma once

#include "commands.hpp"

#include <deque>

namespace ibr::cli {

// The arguments, with each list expanded. control::parse_end() accepts every one.
std::deque<std::string> destinations_of(const Options& options);

// The same with the hosts of each --file, or else those on standard input. It is never empty.
std::deque<std::string> hosts_to_warm(const Options& options);

} // namespace ibr::cli
