// SPDX-License-Identifier: MIT
// Relates GIDs and P_Keys to this node's devices and IPoIB interfaces. The tool reads those itself,
// so that this works with any daemon. It reads an adapter when it is first needed, and only once.
#pragma once

#include "control/fields.hpp"

namespace ibr::cli {

// Where --port makes a path start.
struct ChosenPort {
    std::string name; // such as mlx5_0:1
    Gid gid;
    Pkey pkey; // zero if neither an interface nor --pkey names the partition
};

// Takes DEVICE, DEVICE:PORT or an interface's name, and the value of --pkey or zero. Throws
// Failure.
ChosenPort choose_port(const std::string& name, Pkey pkey);

// What verbs need to know of a path's start. A field is empty if the tool cannot see it.
struct LocalEnd {
    std::optional<std::string> device;
    std::optional<unsigned> port_number;
    std::optional<std::string> interface;
    std::optional<unsigned> pkey_index;
    std::optional<unsigned> gid_index;
    JSON_FIELDS(device, port_number, interface, pkey_index, gid_index)
};

// Several interfaces may share a port and a partition. The value of --port decides between them, or
// else the source address.
LocalEnd local_end_of(const Path& path, const std::string& chosen_port = {},
                      const std::optional<Address>& source = {});

// Both fields are empty if the tool cannot see the adapter.
struct EndpointDevice {
    std::optional<std::string> device;
    std::optional<std::vector<std::string>> interfaces;
    JSON_FIELDS(device, interfaces)
};

EndpointDevice device_of_endpoint(Guid device_guid, unsigned port_number, Pkey pkey);

} // namespace ibr::cli
