// SPDX-License-Identifier: MIT
// Calls rdma_getaddrinfo as a program would, and decodes what it returns, for `query --addrinfo`.
#pragma once

#include "library.hpp"

namespace ibr::cli {

struct SocketAddress {
    std::string address; // an IP address or a GID
    uint16_t port = 0;
    json::Omittable<Pkey> pkey; // only AF_IB has these two
    json::Omittable<control::ServiceId> service_id;
    JSON_FIELDS(address, port, pkey, service_id)
};

// The private data that the RDMA IP CM service puts before a program's own.
struct ConnectHeader {
    unsigned version = 0;
    unsigned ip_version = 0;
    uint16_t port = 0;
    std::string source;
    std::string destination;
    std::string bytes; // in hexadecimal
    JSON_FIELDS(version, ip_version, port, source, destination, bytes)
};

// One entry of rdma_getaddrinfo's list.
struct AddrInfoEntry {
    std::string family;
    std::optional<SocketAddress> source;
    std::optional<SocketAddress> destination;
    std::optional<control::PathFields> route;
    std::optional<ConnectHeader> connect;
    JSON_FIELDS(family, source, destination, route, connect)
};

// What a program gets for a host and port, or why it gets nothing.
struct AddrInfo {
    std::optional<Problem> error;
    std::vector<AddrInfoEntry> entries;
    JSON_FIELDS(error, entries)
};

AddrInfo get_addrinfo(const Library& library, const Options& options, const std::string& host);

std::string hex(const void* bytes, size_t size);

} // namespace ibr::cli
