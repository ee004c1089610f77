// SPDX-License-Identifier: MIT
// Reads an `explain` command in the core's terms, with or without --from.
#pragma once

#include "control/explain_schema.hpp"
#include "resolver.hpp"

namespace ibr::control {

// A traced request for the command's destination.
Request request_for(const ExplainCommand& command, Owner owner);

// How long the command may take, so that its reply comes before the client gives up.
Duration time_allowed(const ExplainCommand& command);

// Whether this name, IP address, GID or LID is the port's.
bool is_own(const Resolver& resolver, const Port& port, const End& end);

} // namespace ibr::control
