// SPDX-License-Identifier: MIT
// Asks the system resolver for the addresses of many names.
#pragma once

#include "address.hpp"

#include <chrono>
#include <map>
#include <vector>

namespace ibr::cli {

using AddressesByName = std::map<Address, std::vector<Address>>;

// The result lacks the names that have no address, or that were not answered in time.
AddressesByName look_up_names(std::vector<Address> names, std::chrono::milliseconds timeout);

} // namespace ibr::cli
