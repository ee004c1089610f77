// SPDX-License-Identifier: MIT
// Lists the IPoIB interfaces of the caller's network namespace, for tools. The daemon follows them
// with its IpMonitor.
#pragma once

#include "route_codec.hpp"

namespace ibr::node {

struct IpoibInterface {
    route::Link link;
    std::vector<Address> addresses;
};

// They are sorted by name.
std::vector<IpoibInterface> list_interfaces();

} // namespace ibr::node
