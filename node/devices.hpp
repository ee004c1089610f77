// SPDX-License-Identifier: MIT
// Lists this node's RDMA devices, without sending any command to their firmware.
#pragma once

#include "device_codec.hpp"

namespace ibr::node {

using Device = kernel::Device;

// If the kernel has no RDMA netlink, only the names of the devices are filled in.
std::vector<Device> list_devices();

// Names alone do not decide this, because one adapter can take the name that another has just given
// up.
bool is_same_device(const Device& one, const Device& other);

} // namespace ibr::node
