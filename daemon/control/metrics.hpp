// SPDX-License-Identifier: MIT
// The daemon's metrics, in Prometheus' text format.
#pragma once

#include "health.hpp"
#include "metrics_page.hpp"
#include "task.hpp"

namespace ibr::control {

// Dashboards and alerts depend on the names, so they never change.
std::string metrics(const DaemonParts& daemon, const Health& health);

} // namespace ibr::control
