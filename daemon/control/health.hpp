// SPDX-License-Identifier: MIT
#pragma once

#include "command.hpp"
#include "resolver.hpp"

namespace ibr::control {

struct Health {
    std::map<PortId, SaHealth> sa;
    std::vector<std::string> problems;
};

// Healthy means that a port is active, and that the SA of every active port has answered the check
// made at that time. A port that is not active may simply have no cable, so it counts only if the
// command names it.
Health assess(const Resolver& resolver, const Command& command, Time checked);

} // namespace ibr::control
