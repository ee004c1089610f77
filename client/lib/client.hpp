// SPDX-License-Identifier: MIT
#pragma once

#include "messages.hpp"
#include "place.hpp"
#include "pool.hpp"
#include "table_reader.hpp"

#include <atomic>
#include <pthread.h>

namespace ibr::client {

// A cancelled thread would run none of our destructors. Every wait is bounded, so it can wait.
class DeferCancellation {
public:
    DeferCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
    DeferCancellation(const DeferCancellation&) = delete;
    DeferCancellation& operator=(const DeferCancellation&) = delete;
    ~DeferCancellation() { pthread_setcancelstate(previous_, nullptr); }

private:
    int previous_ = PTHREAD_CANCEL_ENABLE;
};

// One daemon, by its shared table and its sockets. All but open() may be called concurrently.
class Client {
public:
    int open(const char* where);

    void set_timeout(int milliseconds) { timeout_ms_.store(milliseconds); }
    [[nodiscard]] Time deadline() const;

    // From the shared table alone; `result` is untouched on a miss.
    bool look_up(const Question& question, ibresolve_result& result);
    // Whether a lookup has found the table of an ibresolved in our network namespace.
    [[nodiscard]] bool has_table() const { return table_.is_mapped(); }
    // From the daemon alone.
    int ask(const Question& question, ibresolve_result& result, Time deadline);
    int resolve(const Question& question, ibresolve_result& result);

    // Whether the daemon is alive, and which it is.
    int probe(bool& ibresolved, Time deadline);
    int counters(const Request& request, Counters& counters);
    // The endpoint points into `buffer`, of max_endpoint_reply bytes.
    int endpoint(const Request& request, std::span<uint8_t> buffer, Endpoint& endpoint);

    // For those who run a connection themselves. Give back only one with no reply outstanding.
    int borrow(Connection& connection, Time deadline);
    void give_back(Connection& connection) { pool_.give(connection); }
    uint64_t reserve_tids(size_t count);

private:
    bool find_in_table(const Question& question, table::Answer& answer) const;
    int ask_once(const Question& question, ibresolve_result& result, Time deadline);
    int call(Request request, std::span<uint8_t> buffer, Bytes& reply, Time deadline);

    TableReader table_;
    Pool pool_;
    std::atomic<uint64_t> next_tid_{0};
    std::atomic<int> timeout_ms_{5000};
    Place place_;
};

} // namespace ibr::client
