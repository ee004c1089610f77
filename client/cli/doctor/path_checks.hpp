// SPDX-License-Identifier: MIT
// The doctor's comparison of the daemon's paths with the SA's.
#pragma once

#include "checks.hpp"
#include "sa_probe.hpp"

namespace ibr::cli {

// The probe of each port whose SA has answered, by the port's name.
using SaProbes = std::map<std::string, node::SaProbe*>;

void check_cached_paths(const Options& options, const SaProbes& probes, Findings& findings);
void check_peers(const Options& options, const std::deque<std::string>& peers,
                 const SaProbes& probes, Findings& findings);

} // namespace ibr::cli
