// SPDX-License-Identifier: MIT
// Looks in the shared table, and runs single transactions to their end.
#include "client.hpp"

#include "numbers.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace ibr::client {

int Client::open(const char* where)
{
    const DeferCancellation guard;
    const char* text = secure_getenv("IBRESOLVE_TIMEOUT_MS");
    uint32_t milliseconds = 0;
    if (text && parse_decimal(text, INT_MAX, milliseconds) && milliseconds > 0)
        set_timeout(static_cast<int>(milliseconds));
    return transport_context_.address.assign(where);
}

// The first key is the one that the daemon uses on a fabric without QoS, where one answer serves
// more requests.
bool Client::find_answer(const PathQuery& query, table::Answer& answer) const
{
    using table::Audience;
    const auto& [source, destination, hint, flags, for_rdma_cm] = query;
    table::Key key;
    if ((for_rdma_cm ? key.assign_any_service(source, destination, hint)
                     : key.assign(source, destination, hint, Audience::everyone)) &&
        table_.find(key, answer))
        return true;
    return key.assign(source, destination, hint, for_rdma_cm ? Audience::rdma_cm : Audience::acm) &&
           table_.find(key, answer);
}

bool Client::find_in_table(const PathQuery& query, ibresolve_result& result)
{
    if ((query.flags & (IBRESOLVE_QUERY_SA | IBRESOLVE_NO_TABLE)) != 0)
        return false;
    table::Answer answer;
    if (!find_answer(query, answer)) [[unlikely]] {
        const DeferCancellation guard;
        if (!table_.refresh(transport_context_.address) || !find_answer(query, answer))
            return false;
    }

    // Each field is set by itself, because zeroing the whole result takes a slow `rep stos` on x86.
    result.error = 0;
    result.acm_status = 0;
    result.flags = IBRESOLVE_RESULT_FROM_TABLE;
    result.cause = 0;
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

int Client::ask_daemon(const PathQuery& query, ibresolve_result& result, Time deadline)
{
    uint8_t buffer[sizeof(acm::Message)];
    Transaction transaction{resolve_request(query), deadline};
    call(transaction, buffer);
    result = transaction.result;
    return result.error;
}

int Client::resolve(const PathQuery& query, ibresolve_result& result)
{
    return find_in_table(query, result) ? 0 : ask_daemon(query, result, deadline());
}

int Client::connect()
{
    uint8_t buffer[sizeof(acm::Message)];
    Transaction transaction{Request{}, deadline()};
    return call(transaction, buffer);
}

int Client::probe(bool& ibresolved, Time deadline)
{
    uint8_t buffer[sizeof(acm::Message)];
    Transaction transaction{probe_request(), deadline};
    const int error = call(transaction, buffer);
    ibresolved = error == 0 && is_ibresolved(transaction.reply);
    return error;
}

int Client::counters(const Request& request, Counters& counters)
{
    uint8_t buffer[sizeof(acm::Message)];
    Transaction transaction{request, deadline()};
    const int error = call(transaction, buffer);
    return error != 0 ? error : parse_counters(transaction.reply, counters);
}

int Client::endpoint(const Request& request, std::span<uint8_t> buffer, Endpoint& endpoint)
{
    Transaction transaction{request, deadline()};
    const int error = call(transaction, buffer);
    return error != 0 ? error : parse_endpoint(transaction.reply, endpoint);
}

// The reply is read into `buffer`.
int Client::call(Transaction& transaction, std::span<uint8_t> buffer)
{
    const DeferCancellation guard;
    Transport::Slot slot[1];
    uint8_t output[sizeof(Request)];
    Transport transport{transport_context_, slot, output, buffer};
    transport.submit(transaction);
    return transport.wait_for_next().result.error;
}

} // namespace ibr::client
