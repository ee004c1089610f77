// SPDX-License-Identifier: MIT
// The messages of RDMA netlink's local service, through which the kernel asks for paths and GIDs.
#pragma once

#include "address.hpp"
#include "bytes.hpp"
#include "path.hpp"

#include <variant>

namespace ibr::kernel {

struct ResolvePath {
    std::string device;
    uint8_t port = 0;
    PathQuery query;
    bool has_traffic_class = false;
};

struct ResolveIp {
    int interface = 0;
    Address address;
};

// The fields of a request that its reply must repeat.
struct Ticket {
    uint16_t type = 0;
    uint32_t sequence = 0;
};

struct Request {
    Ticket ticket;
    // The body is monostate if the request was not understood. Such a request must be refused.
    std::variant<std::monostate, ResolvePath, ResolveIp> body;
};

// The datagram must be 4-byte aligned.
std::vector<Request> decode(ByteView datagram);

Bytes encode_path(Ticket ticket, const Path& path);
Bytes encode_gid(Ticket ticket, const Gid& gid);
// Makes the kernel ask the SA itself, at once.
Bytes encode_refusal(Ticket ticket);

} // namespace ibr::kernel
