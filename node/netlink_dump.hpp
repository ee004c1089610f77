// SPDX-License-Identifier: MIT
// Asks the kernel for one of its tables over netlink, and reads all of it.
#pragma once

#include "bytes.hpp"

#include <functional>

namespace ibr::node {

// Passes each datagram to take(), until that returns false. An error ends the dump early.
void dump(int protocol, const Bytes& request, const std::function<bool(ByteView)>& take);

} // namespace ibr::node
