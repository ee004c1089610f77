// SPDX-License-Identifier: MIT
// Ubuntu links librdmacm with -Bsymbolic-functions, so its rdma_resolve_route() calls its own
// rdma_getaddrinfo() and not the shim's. That one waits for the daemon without a timeout, and dies
// of SIGPIPE once the daemon has stopped.
#pragma once

#include "addrinfo.hpp"

namespace ibr::client {

// Keeps such a librdmacm from ever connecting to the daemon. It then leaves every route to the
// kernel, which asks the daemon in the background. Only the first call does anything.
void disconnect_if_self_bound(const Librdmacm& stock);

} // namespace ibr::client
