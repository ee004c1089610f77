// SPDX-License-Identifier: MIT
// Converts the core's values to the schema's, where more than one command needs that.
#pragma once

#include "control/schema.hpp"
#include "request_dispatcher.hpp"

namespace ibr::control {

// The result is rounded to a microsecond.
double to_seconds(Duration duration);

Lookup describe_lookup(const Resolver& resolver, const Request& request, const Outcome& outcome);

} // namespace ibr::control
