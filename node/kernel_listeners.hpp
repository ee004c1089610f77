// SPDX-License-Identifier: MIT
// Who gets the kernel's path queries. It sends each to all of them, and takes the first reply.
#pragma once

#include <cstdint>
#include <vector>

namespace ibr::node {

// The netlink port IDs of those in the caller's network namespace. As a rule, they are process IDs.
std::vector<uint32_t> list_kernel_listeners();

} // namespace ibr::node
