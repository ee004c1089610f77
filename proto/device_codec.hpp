// SPDX-License-Identifier: MIT
// The kernel's list of RDMA devices, as `rdma dev` reads it over netlink.
#pragma once

#include "bytes.hpp"

#include <optional>
#include <string>

namespace ibr::kernel {

struct Device {
    std::string name;
    std::optional<uint32_t> index; // does not change when the device is renamed
    bool is_omni_path = false;     // sysfs reports such a device as InfiniBand
};

Bytes encode_device_dump();
// Appends the devices of one datagram, which must be 4-byte aligned. Returns false if the dump has
// ended.
bool decode_devices(ByteView datagram, std::vector<Device>& devices);

} // namespace ibr::kernel
