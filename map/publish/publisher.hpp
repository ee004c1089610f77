// SPDX-License-Identifier: MIT
// The `publish` command: waits until this host's SM is the master, and then keeps a publication.
#pragma once

#include "options.hpp"

namespace ibr::fabric {

// It runs until it is killed, which is safe at any moment. Throws if it cannot start.
[[noreturn]] void publish(const PublishOptions& options);

} // namespace ibr::fabric
