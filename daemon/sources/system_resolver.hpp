// SPDX-License-Identifier: MIT
#pragma once

#include "background.hpp"
#include "resolver.hpp"

namespace ibr {

// Asks getaddrinfo off the loop, and tells the core what it says.
void look_up_name(Background& background, Resolver& resolver, const Address& name);

} // namespace ibr
