// SPDX-License-Identifier: MIT
// Asks the system resolver for a name's IP addresses. That can block for a long time.
#pragma once

#include "address.hpp"

#include <optional>
#include <vector>

namespace ibr::node {

// An empty list means that the name has no address. No list means that the lookup failed.
using NameAddresses = std::optional<std::vector<Address>>;

NameAddresses addresses_of(const Address& name);

} // namespace ibr::node
