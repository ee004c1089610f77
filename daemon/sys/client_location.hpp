// SPDX-License-Identifier: MIT
// Tells whether a client is in our network namespace, in another one, or on another machine.
#pragma once

#include <cstdint>

namespace ibr {

// Only a client that is `here`, in our own namespace, has the same IP addresses and routes as we
// do.
enum class ClientLocation : uint8_t { here, other_namespace, over_the_network };

// Takes an accepted socket. Before Linux 5.14, this needs CAP_NET_ADMIN. Without that capability,
// every client of a Unix socket counts as `here`.
ClientLocation locate_client(int socket);

} // namespace ibr
