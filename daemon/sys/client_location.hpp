// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>

namespace ibr {

// IP addresses and routes mean the same to a client as to us only if it is here.
enum class ClientLocation : uint8_t { here, other_namespace, over_the_network };

// Takes an accepted socket. Before Linux 5.14 it needs CAP_NET_ADMIN, and without that takes every
// client of a Unix socket to be here.
ClientLocation locate_client(int socket);

} // namespace ibr
