// SPDX-License-Identifier: MIT
// Finds every rail and partition on which a host has an address, so that each can be warmed.
#pragma once

#include "requests/resolver_parts.hpp"

namespace ibr {

// `addresses` are what the system resolver gives for the name. Ports that are down are left out.
std::vector<Rail> rails_to(const ResolverParts& parts, const Address& name,
                           std::span<const Address> addresses);

} // namespace ibr
