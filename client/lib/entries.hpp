// SPDX-License-Identifier: MIT
// The entries of an rdma_getaddrinfo() result. Each entry and field is a malloc() of its own,
// because libfabric frees them one by one.
#pragma once

#include "messages.hpp"

#include <rdma/rdma_cma.h>

namespace ibr::client {

// The entry must have no canonical names and no ai_next.
void free_entry(rdma_addrinfo* entry);

// Makes the entry for the addresses that the caller gave, without a route. Returns as
// rdma_getaddrinfo() does.
int make_entry(const char* node, const char* service, const rdma_addrinfo* hints,
               rdma_addrinfo*& entry);

// Builds the query that the kernel would make for this entry, as far as the entry shows it. The
// query points into `entry` and `hint_storage`.
PathQuery query_for(const rdma_addrinfo& entry, const rdma_addrinfo& hints,
                    ibv_path_record& hint_storage);

// Adds the route, and the chosen source if the entry has none. Returns false if memory ran out.
bool add_route(rdma_addrinfo& entry, const ibresolve_result& result);

// Makes the AF_IB version of an entry that has a route, or returns null. AF_IB addresses stay as
// the caller gave them.
rdma_addrinfo* make_ib_entry(const rdma_addrinfo& entry);

} // namespace ibr::client
