// SPDX-License-Identifier: MIT
// Looks up host names with the system resolver.
#pragma once

#include "background.hpp"
#include "resolver.hpp"

namespace ibr {

// Calls getaddrinfo on another thread, and gives the result to the core.
void look_up_name(Background& background, Resolver& resolver, const Address& name);

} // namespace ibr
