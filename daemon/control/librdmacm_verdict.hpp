// SPDX-License-Identifier: MIT
// Says what a program on stock librdmacm would get for the lookup that `explain` has made.
#pragma once

#include "task.hpp"

namespace ibr::control {

// Returns nothing if the lookup fails for every client alike.
std::optional<LibrdmacmVerdict> judge_for_librdmacm(const DaemonParts& daemon,
                                                    ClientLocation client, const Outcome& outcome);

} // namespace ibr::control
