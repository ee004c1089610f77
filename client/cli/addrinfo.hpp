// SPDX-License-Identifier: MIT
#pragma once

#include "library.hpp"

namespace ibr::cli {

// One entry of rdma_getaddrinfo's list, decoded.
struct AddrInfoEntry {
    struct SocketAddress {
        std::string address; // an IP address or a GID
        uint16_t port = 0;
        std::optional<Pkey> pkey; // this and the service ID: AF_IB only
        uint64_t service_id = 0;
    };

    struct ConnectHeader {
        unsigned version = 0;
        unsigned ip_version = 0;
        uint16_t port = 0;
        std::string source;
        std::string destination;
    };

    std::string family;
    std::optional<SocketAddress> source;
    std::optional<SocketAddress> destination;
    std::optional<Path> route;
    std::string connect_bytes; // in hexadecimal
    std::optional<ConnectHeader> connect;
};

// What a program gets for this host and port, or why it gets nothing.
std::variant<std::vector<AddrInfoEntry>, Problem>
get_addrinfo(const Library& library, const Options& options, const std::string& host);

std::string hex(const void* bytes, size_t size);

} // namespace ibr::cli
