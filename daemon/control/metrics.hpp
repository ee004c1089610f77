// SPDX-License-Identifier: MIT
// The daemon's metrics, in Prometheus' text format.
#pragma once

#include "health.hpp"
#include "task.hpp"

namespace ibr::control {

// Dashboards and alerts depend on the names, so they never change.
std::string metrics(const DaemonParts& daemon, const Health& health);

// Returns name="value", with the value escaped.
std::string label(std::string_view name, std::string_view value);

} // namespace ibr::control
