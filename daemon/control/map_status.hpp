// SPDX-License-Identifier: MIT
// Describes one port's use of the fabric map, for `status` and the metrics.
#pragma once

#include "handlers.hpp"

namespace ibr::control {

MapStatus describe_map(const DaemonParts& daemon, const Port& port);

} // namespace ibr::control
