// SPDX-License-Identifier: MIT
// Keeps the cache across a restart, in a file. Neither function throws, because a lost cache can
// always be fetched again.
#pragma once

#include "resolver.hpp"

namespace ibr {

void save_snapshot(const Resolver& resolver, const std::string& path);

// This also removes the file. Otherwise a start after a later crash would restore paths that have
// been invalidated since.
void restore_snapshot(Resolver& resolver, const std::string& path);

} // namespace ibr
