// SPDX-License-Identifier: MIT
// The daemon's side of ACM version 1: requests in, replies out.
#pragma once

#include "address.hpp"
#include "bytes.hpp"
#include "path.hpp"

#include <array>
#include <variant>

namespace ibr::acm {

// The length of the request that a stream starts with, which may exceed what has arrived.
// Returns nothing if the version, the opcode or the length is impossible. The framing is then lost.
std::optional<size_t> request_length(ByteView stream);

struct Resolve {
    std::optional<Address> source;
    std::optional<Address> destination;
    std::optional<Record> hint; // the path record, as it was sent
    bool nodelay = false;
    bool query_sa = false;
    bool for_rdma_cm = false;
    bool warm = false;
};

// Asks for the counters of one endpoint, by position or by address, or else of the whole daemon.
struct GetCounters {
    uint8_t index = 0; // from 1
    std::optional<Address> address;
};

struct GetEndpoint {
    uint8_t index = 0; // from 1
    uint8_t port = 0;  // 0: any
};

struct Request {
    Header header{};
    std::variant<Status, Resolve, GetCounters, GetEndpoint>
        body; // a Status is the reason to refuse it
};

// Takes one whole message, as request_length() frames it.
Request decode(ByteView message);

using Counters = std::array<uint64_t, counter_count>;

struct EndpointDescription {
    Guid device_guid{};
    uint8_t port = 0;
    uint8_t port_count = 0;
    Pkey pkey;
    std::span<const Address> addresses;
};

// Each appends one reply.
void append_refusal(Bytes& out, ByteView message, Status status);
void append_failure(Bytes& out, const Header& request, const Resolve& resolve, Status status,
                    FailureCause cause);
void append_path(Bytes& out, const Header& request, const Resolve& resolve, const Path& path,
                 const std::optional<Address>& chosen_source, uint32_t path_notes = 0);
void append_counters(Bytes& out, const Header& request, const Counters& counters);
void append_endpoint(Bytes& out, const Header& request, const EndpointDescription& endpoint);

} // namespace ibr::acm
