// SPDX-License-Identifier: MIT
// Finds the listeners of RDMA netlink's local service in /proc.
#include "kernel_listeners.hpp"

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include <fstream>
#include <sstream>

namespace ibr::node {

std::vector<uint32_t> list_kernel_listeners()
{
    std::vector<uint32_t> listeners;
    std::ifstream table("/proc/self/net/netlink");
    for (std::string line, socket; std::getline(table, line);) {
        int protocol = 0;
        uint32_t port_id = 0;
        uint32_t groups = 0;
        std::istringstream(line) >> socket >> protocol >> port_id >> std::hex >> groups;
        if (protocol == NETLINK_RDMA && (groups & 1U << (RDMA_NL_GROUP_LS - 1)) != 0)
            listeners.push_back(port_id);
    }
    return listeners;
}

} // namespace ibr::node
