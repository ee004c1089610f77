// SPDX-License-Identifier: MIT
#pragma once

#include "task.hpp"

namespace ibr::control {

// What a program on stock librdmacm would get for the lookup that `explain` has made.
struct LibrdmacmVerdict {
    std::string code; // "answered", "hidden", or the cause of the refusal
    std::string message;
};

// Nothing if the lookup fails for every client alike.
std::optional<LibrdmacmVerdict> judge_for_librdmacm(const DaemonParts& daemon, ClientLocation asker,
                                                    const Outcome& outcome);

} // namespace ibr::control
