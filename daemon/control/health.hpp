// SPDX-License-Identifier: MIT
// Decides whether the node is healthy, for `status` and `metrics`.
#pragma once

#include "control/request.hpp"
#include "resolver.hpp"

namespace ibr::control {

struct Health {
    std::map<PortId, SaHealth> sa;
    std::vector<std::string> problems;
};

// The node is healthy if a port is active, and the SA of every active port has answered the check
// that began at the time `checked`. A port that is not active may simply have no cable, so it
// counts only if `ports` names it.
Health assess(const Resolver& resolver, const Omittable<PortNames>& ports, Time checked);

} // namespace ibr::control
