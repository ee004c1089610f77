// SPDX-License-Identifier: MIT
#pragma once

#include "health.hpp"
#include "task.hpp"

namespace ibr::control {

// In Prometheus' text format. Dashboards and alerts depend on the names.
std::string metrics(const DaemonParts& daemon, const Health& health);

// name="value", escaped.
std::string label(std::string_view name, std::string_view value);

} // namespace ibr::control
