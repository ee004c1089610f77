// SPDX-License-Identifier: MIT
// Builds ACM requests and parses their replies. These functions do no I/O, and return errno values.
#pragma once

#include "acm_wire.hpp"
#include "table_layout.hpp"

#include <ibresolve.h>

#include <span>

namespace ibr::client {

using Bytes = std::span<const uint8_t>;
using table::End;

inline constexpr int no_status = -1;
inline constexpr size_t max_counters = (sizeof(acm::Message) - sizeof(acm::Header)) / 8;
inline constexpr size_t max_endpoint_reply = UINT16_MAX;

// A request for a path, arranged as on the wire. The source and the destination are names or IP
// addresses. GIDs and LIDs are in the hint.
struct PathQuery {
    End source;
    End destination;
    const ibv_path_record* hint = nullptr;
    uint32_t flags = 0;       // IBRESOLVE_*
    bool for_rdma_cm = false; // the route's flags then come with acm::notes
};

// The query points into `request` and `hint_storage`.
int to_query(const ibresolve_request& request, ibv_path_record& hint_storage, PathQuery& query);

struct Request {
    acm::Header header;
    acm::Record records[3];

    [[nodiscard]] Bytes bytes() const;
};

Request resolve_request(const PathQuery& query);
Request counters_request(uint8_t endpoint, End address = {});
Request endpoint_request(uint8_t index, uint8_t port);

// Whether this is an IBRESOLVE_QUERY_SA request that has neither an SGID nor an SLID.
bool is_sa_query_without_source(const Request& request);

// Both daemons answer a probe at once. Only ibresolved puts acm::identity_answer in its reply.
Request probe_request();
bool is_ibresolved(Bytes reply);

// Reads the transaction ID at the start of `received`. Returns false until a whole header is there.
bool peek_tid(Bytes received, uint64_t& tid);

// Finds the reply at the start of `received`. Returns EAGAIN until all of it is there, and EPROTO
// if it is not a reply to `opcode` or is longer than `limit`.
int frame_reply(Bytes received, acm::Opcode opcode, size_t limit, Bytes& reply);

// The parse functions take a reply from frame_reply().

// These two fill the whole result, and return its error.
int parse_path(Bytes reply, const Request& request, ibresolve_result& result);
int fail(ibresolve_result& result, int error, int status = no_status);

struct Counters {
    size_t count;
    uint64_t values[max_counters];
};
int parse_counters(Bytes reply, Counters& counters);

struct Endpoint {
    acm::EndpointInfo info; // in host order
    Bytes addresses;        // acm::address_size each, not always NUL-terminated
};
int parse_endpoint(Bytes reply, Endpoint& endpoint);

} // namespace ibr::client
