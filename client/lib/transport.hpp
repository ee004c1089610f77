// SPDX-License-Identifier: MIT
// The library's one way of talking to a daemon. It connects, frames, pipelines, sends requests
// again after a restart, and times them out. Client, Batch and Queue are loops around it.
#pragma once

#include "connection_pool.hpp"
#include "daemon_address.hpp"
#include "transaction.hpp"

#include <atomic>
#include <poll.h>

namespace ibr::client {

// ibresolved takes this many unanswered requests from one connection.
inline constexpr size_t max_in_flight = 1024;

// What all the transports of one handle share, across threads.
struct TransportContext {
    ConnectionPool pool;
    std::atomic<uint64_t> requests_sent{0};
    DaemonAddress address;
};

// Runs transactions over one connection at a time. It allocates nothing, and only wait_for_next()
// blocks. The caller owns each transaction, and must keep it in place until it is taken back or
// cancelled.
class Transport {
public:
    // A reply that the daemon still owes.
    struct Slot {
        uint64_t tid = 0;
        Transaction* transaction = nullptr; // null for our probe, and after a timeout or a cancel
        acm::Opcode opcode{};
        bool in_use = false;
    };

    struct PipelineBuffers {
        Slot slots[max_in_flight];
        uint8_t output[8192];
        uint8_t input[8192];
    };

    // With one slot, the transport never pipelines. `output` must hold a Request, and `input` the
    // longest reply.
    Transport(TransportContext& context, std::span<Slot> slots, std::span<uint8_t> output,
              std::span<uint8_t> input);
    Transport(TransportContext& context, PipelineBuffers& buffers)
        : Transport(context, buffers.slots, buffers.output, buffers.input)
    {
    }
    Transport(const Transport&) = delete;
    Transport& operator=(const Transport&) = delete;
    ~Transport();

    // These three make no system call.
    void submit(Transaction& transaction);
    void cancel(Transaction& transaction);
    Transaction* take_finished() { return finished_.take_first(); }

    // Does all the work that needs no waiting. Call it after submit(), and again when poll_target()
    // is ready or wake_time() has come. The target's descriptor is -1 if there is no connection.
    void process();
    [[nodiscard]] pollfd poll_target() const;
    [[nodiscard]] Time wake_time() const;

    // Blocks until a transaction finishes, and takes it. One must have been submitted. If the
    // daemon is silent for `max_silence`, the requests that it was sent time out. If it was sent
    // none, because it has not even answered the probe, all transactions time out.
    Transaction& wait_for_next(Time max_silence = never);

    // Drops the connection, and finishes every transaction with `error`.
    void fail_all(int error);

private:
    enum class State { disconnected, backlog_full, connecting, connected };
    enum class Peer { unknown, being_probed, ibacm, ibresolved };

    // What is known about the present connection. It starts afresh with each one.
    struct Session {
        State state = State::disconnected;
        Peer peer = Peer::unknown;
        DaemonAddress::Search search;
        Time retry_time{}; // for State::backlog_full
        bool from_pool = false;
        size_t replies = 0;   // not counting the probe's
        size_t in_flight = 0; // the slots in use
        size_t output_size = 0;
        size_t input_start = 0; // the bytes before this have been handled
        size_t input_end = 0;
    };

    void connect();
    void handle_connect_result(int error);
    void verify_descriptor();
    void handle_broken_connection(int error);
    void disconnect();

    [[nodiscard]] size_t window() const;
    void transmit();
    void fill_output();
    void write_request(Request request, Transaction* transaction);

    void receive();
    int handle_input();
    void handle_reply(Transaction& transaction, Bytes reply);

    void expire(Time time);
    void finish(Transaction& transaction, int error);

    TransportContext& context_;
    std::span<Slot> slots_;
    std::span<uint8_t> output_;
    std::span<uint8_t> input_;

    TransactionList unsent_; // sorted by deadline
    TransactionList sent_;   // sorted by deadline
    TransactionList finished_;

    Connection connection_;
    Session session_;
    uint64_t tid_base_;
    size_t next_slot_ = 0;
    uint64_t activity_ = 0; // counts replies and dropped connections, to detect silence
    bool may_use_pool_ = true;
    int failed_connections_ = 0; // new connections in a row that broke before any reply
    int broken_pipelines_ = 0;
};

} // namespace ibr::client
