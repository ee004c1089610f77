// SPDX-License-Identifier: MIT
// The getaddrinfo() half of rdma_getaddrinfo(), for active lookups.
#pragma once

#include "socket_address.hpp"

#include <rdma/rdma_cma.h>

namespace ibr::client {

struct Host {
    SocketAddress address;
    int qp_type;
    int port_space;
};

// Returns 0 or an EAI_* code. `hints` may be null.
int look_up_host(const char* node, const char* service, const rdma_addrinfo* hints, Host& host);

// Sets the service ID that rdma_cm derives from a port space and a port.
void set_service_id(sockaddr_ib& address, int port_space, __be16 port);

} // namespace ibr::client
