// SPDX-License-Identifier: MIT
// Lists the programs that get the kernel's path queries. The kernel sends each query to all of
// them, and takes the first reply.
#pragma once

#include <cstdint>
#include <vector>

namespace ibr::node {

// Returns the netlink port IDs of the listeners in the caller's network namespace. These are
// usually process IDs.
std::vector<uint32_t> list_kernel_listeners();

} // namespace ibr::node
