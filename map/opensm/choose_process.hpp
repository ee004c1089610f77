// SPDX-License-Identifier: MIT
// Decides which of the running OpenSMs manages a port.
#pragma once

#include "processes.hpp"
#include "settings_watch.hpp"

namespace ibr::opensm {

// Throws Objection unless there is exactly one, and it has our root file system.
Process choose_process(Guid port, const WatchOptions& options);

} // namespace ibr::opensm
