// SPDX-License-Identifier: MIT
// Keeps the cache across a restart. Neither call throws: the cache can always be fetched again.
#pragma once

#include "resolver.hpp"

namespace ibr {

void save_snapshot(const Resolver& resolver, const std::string& path);

// Also removes the file, or a later crash would bring back what has been voided since.
void restore_snapshot(Resolver& resolver, const std::string& path);

} // namespace ibr
