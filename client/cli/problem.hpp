// SPDX-License-Identifier: MIT
// Words the failure of a lookup.
#pragma once

#include "control/json.hpp"

#include <ibresolve.h>

namespace ibr::cli {

inline constexpr char timed_out_code[] = "timed_out";

struct Problem {
    std::string code; // follows from ACM's status
    std::string message;
    std::optional<std::string> cause; // the daemon's own outcome, if it has said
    JSON_FIELDS(code, message, cause)

    auto operator<=>(const Problem&) const = default;
};

std::optional<Problem> problem_of(const ibresolve_request& request, const ibresolve_result& result);

} // namespace ibr::cli
