// SPDX-License-Identifier: MIT
// The blocking calls to one daemon, through its shared table and its sockets.
#pragma once

#include "table_reader.hpp"
#include "transport.hpp"

#include <atomic>
#include <pthread.h>

namespace ibr::client {

// Holds off pthread_cancel(), because a cancelled thread would run none of our destructors. The
// delay is bounded, since every wait has a timeout.
class DeferCancellation {
public:
    DeferCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
    DeferCancellation(const DeferCancellation&) = delete;
    DeferCancellation& operator=(const DeferCancellation&) = delete;
    ~DeferCancellation() { pthread_setcancelstate(previous_, nullptr); }

private:
    int previous_ = PTHREAD_CANCEL_ENABLE;
};

// Threads may call every function but open() at the same time.
class Client {
public:
    int open(const char* where);

    void set_timeout(int milliseconds) { timeout_ms_.store(milliseconds); }
    [[nodiscard]] Time timeout() const { return std::chrono::milliseconds{timeout_ms_.load()}; }
    [[nodiscard]] Time deadline() const { return now() + timeout(); }

    // A miss leaves `result` untouched.
    bool find_in_table(const PathQuery& query, ibresolve_result& result);
    // Whether a lookup has found the shared table of an ibresolved in our network namespace.
    [[nodiscard]] bool has_table() const { return table_.is_mapped(); }
    int ask_daemon(const PathQuery& query, ibresolve_result& result, Time deadline);
    // Tries the shared table, and then the daemon.
    int resolve(const PathQuery& query, ibresolve_result& result);

    // Connects without sending anything, and keeps the connection for the next call.
    int connect();
    // Finds out whether the daemon answers, and whether it is ibresolved or ibacm.
    int probe(bool& ibresolved, Time deadline);
    int counters(const Request& request, Counters& counters);
    // The endpoint points into `buffer`, which must have max_endpoint_reply bytes.
    int endpoint(const Request& request, std::span<uint8_t> buffer, Endpoint& endpoint);

    TransportContext& transport_context() { return transport_context_; }

private:
    bool find_answer(const PathQuery& query, table::Answer& answer) const;
    int call(Transaction& transaction, std::span<uint8_t> buffer);

    TableReader table_;
    std::atomic<int> timeout_ms_{5000};
    TransportContext transport_context_;
};

} // namespace ibr::client
