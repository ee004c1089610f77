// SPDX-License-Identifier: MIT
// Which RDMA devices this node has. Listing them sends their firmware no command.
#pragma once

#include "device_codec.hpp"

namespace ibr::node {

using Device = kernel::Device;

// Without RDMA netlink, a device has its name alone.
std::vector<Device> list_devices();

// One adapter can take the name that another has just given up.
bool is_same_device(const Device& one, const Device& other);

} // namespace ibr::node
