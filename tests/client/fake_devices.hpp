// SPDX-License-Identifier: MIT
// What libibverbs and the kernel's rdma_cm appear to have. The test program's own definitions of
// their functions take the place of the libraries'.
#pragma once

#include <infiniband/verbs.h>

#include <vector>

namespace fake {

struct Port {
    ibv_port_attr attr;
    std::vector<ibv_gid> gids;
    std::vector<uint16_t> pkeys;
};

struct Devices {
    bool present = true; // librdmacm remembers once it has seen one
    bool af_ib = true;
    uint8_t ack_delay = 0;
    std::vector<Port> ports;
};

extern Devices devices;

} // namespace fake
