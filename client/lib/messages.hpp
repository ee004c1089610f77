// SPDX-License-Identifier: MIT
// ACM requests and replies as a client sees them. Pure functions; errors are errno values.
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

// A request for a path as it goes on the wire: GIDs and LIDs are in the hint, not in the ends.
struct Question {
    End source;
    End destination;
    const ibv_path_record* hint = nullptr;
    uint32_t flags = 0;       // IBRESOLVE_*
    bool for_rdma_cm = false; // the route's flags then come with acm::notes
};

// The question points into `request` and `hint_storage`.
int to_question(const ibresolve_request& request, ibv_path_record& hint_storage,
                Question& question);

bool has_source(const ibv_path_record& hint);

struct Request {
    acm::Header header;
    acm::Record records[3];

    [[nodiscard]] Bytes bytes() const;
};

Request resolve_request(const Question& question);
Request counters_request(uint8_t endpoint, End address = {});
Request endpoint_request(uint8_t index, uint8_t port);

// Both daemons answer it at once, and only ibresolved with its mark.
Request probe_request();
bool is_ibresolved(Bytes probe_reply);

// Reads the header at the start of `received`. Gives EAGAIN until the whole reply is there, and
// EPROTO if it is no reply to `opcode` or is longer than `limit`.
int frame_reply(Bytes received, acm::Opcode opcode, size_t limit, Bytes& reply, uint64_t& tid);

// The rest take a reply from frame_reply().

// Fills the whole result, and returns its error.
int parse_path(Bytes reply, const Question& question, ibresolve_result& result);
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
