// SPDX-License-Identifier: MIT
#include "client.hpp"

#include "numbers.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <poll.h>

namespace ibr::client {
namespace {

// One for a daemon that went away in mid-request, and one for its successor.
constexpr int max_new_connections = 2;

int send_all(const Connection& connection, Bytes bytes, Time deadline)
{
    for (size_t sent = 0;;) {
        if (const int error = connection.send(bytes.subspan(sent), sent))
            return error;
        if (sent == bytes.size())
            return 0;
        if (const int error = connection.wait(POLLOUT, deadline))
            return error;
    }
}

// On success, `received` may exceed the reply.
int receive_reply(const Connection& connection, const acm::Header& request,
                  std::span<uint8_t> buffer, size_t& received, Bytes& reply, Time deadline)
{
    for (;;) {
        if (const int error = connection.wait(POLLIN, deadline))
            return error;
        if (const int error = connection.receive(buffer.subspan(received), received))
            return error;
        uint64_t tid = 0;
        const int error = frame_reply(buffer.first(received), acm::Opcode{request.opcode},
                                      buffer.size(), reply, tid);
        if (error != EAGAIN)
            return error == 0 && tid != request.tid ? EPROTO : error;
        if (now() >= deadline)
            return ETIMEDOUT;
    }
}

} // namespace

int Client::open(const char* where)
{
    const DeferCancellation guard;
    const char* text = secure_getenv("IBRESOLVE_TIMEOUT_MS");
    uint32_t milliseconds = 0;
    if (text && parse_decimal(text, INT_MAX, milliseconds) && milliseconds > 0)
        set_timeout(static_cast<int>(milliseconds));
    return place_.assign(where);
}

Time Client::deadline() const
{
    return now() + std::chrono::milliseconds{timeout_ms_.load()};
}

// The first key is that of a fabric without QoS, where an answer serves more requests.
bool Client::find_in_table(const Question& question, table::Answer& answer) const
{
    using table::Audience;
    const auto& [source, destination, hint, flags, for_rdma_cm] = question;
    table::Key key;
    if ((for_rdma_cm ? key.assign_any_service(source, destination, hint)
                     : key.assign(source, destination, hint, Audience::everyone)) &&
        table_.find(key, answer))
        return true;
    return key.assign(source, destination, hint, for_rdma_cm ? Audience::rdma_cm : Audience::acm) &&
           table_.find(key, answer);
}

bool Client::look_up(const Question& question, ibresolve_result& result)
{
    if ((question.flags & (IBRESOLVE_QUERY_SA | IBRESOLVE_NO_TABLE)) != 0)
        return false;
    table::Answer answer;
    if (!find_in_table(question, answer)) [[unlikely]] {
        const DeferCancellation guard;
        if (!table_.refresh(place_) || !find_in_table(question, answer))
            return false;
    }

    // Field by field: zeroing the whole result first would take a slow `rep stos` on x86.
    result.error = 0;
    result.acm_status = 0;
    result.flags = IBRESOLVE_RESULT_FROM_TABLE;
    std::memset(result.reserved, 0, sizeof(result.reserved));
    result.route = {.flags = answer.path_flags, .path = answer.path};
    result.source = {};
    if (answer.source_type == acm::RecordType::ipv4) {
        result.source.type = IBRESOLVE_ADDR_IPV4;
        std::memcpy(&result.source.u, answer.source, sizeof(in_addr));
    } else if (answer.source_type == acm::RecordType::ipv6) {
        result.source.type = IBRESOLVE_ADDR_IPV6;
        std::memcpy(&result.source.u, answer.source, sizeof(in6_addr));
    }
    return true;
}

int Client::ask(const Question& question, ibresolve_result& result, Time deadline)
{
    if ((question.flags & IBRESOLVE_QUERY_SA) == 0 || has_source(*question.hint))
        return ask_once(question, result, deadline);
    bool ibresolved = false;
    if (const int error = probe(ibresolved, deadline))
        return fail(result, error);
    if (ibresolved)
        return ask_once(question, result, deadline);

    // ibacm passes the record to the SA as it is, and without a source gets back a path from any
    // port of the subnet. An ordinary lookup tells which port is ours.
    if (const int error = ask_once({.hint = question.hint}, result, deadline))
        return error;
    ibv_path_record hint = *question.hint;
    hint.sgid = result.route.path.sgid;
    return ask_once({.hint = &hint, .flags = question.flags}, result, deadline);
}

int Client::ask_once(const Question& question, ibresolve_result& result, Time deadline)
{
    uint8_t buffer[sizeof(acm::Message)];
    Bytes reply;
    if (const int error = call(resolve_request(question), buffer, reply, deadline))
        return fail(result, error);
    return parse_path(reply, question, result);
}

int Client::resolve(const Question& question, ibresolve_result& result)
{
    return look_up(question, result) ? 0 : ask(question, result, deadline());
}

int Client::probe(bool& ibresolved, Time deadline)
{
    uint8_t buffer[sizeof(acm::Message)];
    Bytes reply;
    const int error = call(probe_request(), buffer, reply, deadline);
    ibresolved = error == 0 && is_ibresolved(reply);
    return error;
}

int Client::counters(const Request& request, Counters& counters)
{
    uint8_t buffer[sizeof(acm::Message)];
    Bytes reply;
    const int error = call(request, buffer, reply, deadline());
    return error != 0 ? error : parse_counters(reply, counters);
}

int Client::endpoint(const Request& request, std::span<uint8_t> buffer, Endpoint& endpoint)
{
    Bytes reply;
    const int error = call(request, buffer, reply, deadline());
    return error != 0 ? error : parse_endpoint(reply, endpoint);
}

int Client::borrow(Connection& connection, Time deadline)
{
    return pool_.take(connection) ? 0 : place_.connect(connection, deadline);
}

// The clock keeps a parent's and a child's apart even where a PID namespace gives them one PID.
uint64_t Client::reserve_tids(size_t count)
{
    return (static_cast<uint64_t>(now().count()) << 24) + next_tid_.fetch_add(count);
}

int Client::call(Request request, std::span<uint8_t> buffer, Bytes& reply, Time deadline)
{
    const DeferCancellation guard;
    request.header.tid = reserve_tids(1);
    for (int new_connections = 0;;) {
        Connection connection;
        const bool reused = new_connections == 0 && pool_.take(connection);
        if (!reused) {
            ++new_connections;
            if (const int error = place_.connect(connection, deadline))
                return error;
        }
        size_t received = 0;
        int error = send_all(connection, request.bytes(), deadline);
        if (error == 0)
            error = receive_reply(connection, request.header, buffer, received, reply, deadline);
        if (error == 0 && received == reply.size())
            pool_.give(connection);

        // An idle connection may have outlived its daemon, or collected a stray reply.
        const bool retry = reused ? error == ECONNRESET || error == EPROTO
                                  : error == ECONNRESET && new_connections < max_new_connections;
        if (!retry || now() >= deadline)
            return error;
    }
}

} // namespace ibr::client
