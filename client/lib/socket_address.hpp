// SPDX-License-Identifier: MIT
// An IPv4, IPv6 or AF_IB socket address with its size.
#pragma once

#include <infiniband/ib.h>
#include <netinet/in.h>
#include <sys/socket.h>

namespace ibr::client {

struct SocketAddress {
    union {
        sockaddr any;
        sockaddr_in ipv4;
        sockaddr_in6 ipv6;
        sockaddr_ib ib;
    };
    socklen_t size;
};

} // namespace ibr::client
