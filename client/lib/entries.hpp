// SPDX-License-Identifier: MIT
// The entries of an rdma_getaddrinfo() result. Each entry and field is a malloc() of its own,
// because libfabric frees them one by one.
#pragma once

#include "messages.hpp"

#include <rdma/rdma_cma.h>

namespace ibr::client {

// For an entry without names or a successor.
void free_entry(rdma_addrinfo* entry);

// The entry for the caller's own addresses, without a route. Returns as rdma_getaddrinfo() does.
int make_entry(const char* node, const char* service, const rdma_addrinfo* hints,
               rdma_addrinfo*& entry);

// What the kernel would ask for this entry, as far as the entry tells. It points into `entry` and
// `hint_storage`.
Question question_for(const rdma_addrinfo& entry, const rdma_addrinfo& hints,
                      ibv_path_record& hint_storage);

// Adds the route, and the chosen source if the entry has none. False if memory ran out.
bool add_route(rdma_addrinfo& entry, const ibresolve_result& result);

// The AF_IB twin of an entry that has a route, or null. AF_IB addresses stay as the caller gave
// them.
rdma_addrinfo* make_ib_entry(const rdma_addrinfo& entry);

} // namespace ibr::client
