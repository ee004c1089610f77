// SPDX-License-Identifier: MIT
// The kernel's list of RDMA devices, as `rdma dev` reads it over netlink.
#pragma once

#include "bytes.hpp"

#include <optional>
#include <string>

namespace ibr::kernel {

struct Device {
    std::string name;
    std::optional<uint32_t> index; // stays through a rename
    bool is_omni_path = false;     // its sysfs files say InfiniBand
};

Bytes encode_device_dump();
// Adds the devices of one datagram, which must be 4-byte aligned. False if the dump has ended.
bool decode_devices(ByteView datagram, std::vector<Device>& devices);

} // namespace ibr::kernel
