// SPDX-License-Identifier: MIT
// The result of the `status` command.
#pragma once

#include "health.hpp"
#include "task.hpp"

namespace ibr::control {

StatusResult describe_daemon(const DaemonParts& daemon, const StatusCommand& command,
                             const Health& health);

} // namespace ibr::control
