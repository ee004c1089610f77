// SPDX-License-Identifier: MIT
#pragma once

#include "acm_service.hpp"
#include "client_store.hpp"

namespace ibr {

// What all connections together hold. While that is much, each gets only what a stock client
// needs, one request at a time, so no number of greedy clients can crowd out the rest.
struct AcmLoad {
    static constexpr size_t many_requests = 16'384;
    static constexpr size_t many_bytes = 16 << 20;

    size_t requests = 0;
    size_t bytes = 0;

    [[nodiscard]] bool is_high() const { return requests >= many_requests || bytes >= many_bytes; }
};

// One client's stream. A client that sends faster than it is answered, or does not read, is not
// read from either; it is never dropped for that, since stock librdmacm would die of SIGPIPE.
class AcmConnection {
public:
    enum class State : uint8_t {
        open,
        over,
        shared, // by processes that could take each other's replies
    };

    // wants_turn() asks for serve(): at once with epoll's events, or with none by the turn's end.
    // The socket must outlive the connection.
    AcmConnection(EventLoop& loop, int socket, const AcmPeer& peer, AcmService& service,
                  AcmLoad& load, std::function<void(uint32_t)> wants_turn);
    AcmConnection(const AcmConnection&) = delete;
    AcmConnection& operator=(const AcmConnection&) = delete;
    ~AcmConnection();

    void mark_with(BusyMark mark) { busy_ = mark; }

    // Reads, answers and writes what it can.
    State serve(uint32_t events);

    // What the client sends from now on stays in the socket, for the next run. librdmacm must not
    // wait that long, and is served to the end.
    void begin_stop();
    [[nodiscard]] bool is_waiting() const { return !pending_.empty(); }
    // Whether another process could carry on with just the socket.
    [[nodiscard]] bool is_idle() const
    {
        return !is_waiting() && input_.empty() && output_.empty();
    }
    [[nodiscard]] const AcmPeer& peer() const { return peer_; }

private:
    [[nodiscard]] bool has_room() const;
    [[nodiscard]] bool may_read() const;
    [[nodiscard]] bool has_whole_request() const;
    void read();
    [[nodiscard]] bool overlaps_librdmacm_request(ByteView message) const;
    size_t handle_requests(ByteView stream);
    void write();
    void update_watch();

    int socket_;
    AcmPeer peer_;
    BusyMark busy_;
    AcmService& service_;
    AcmLoad& load_;
    std::function<void(uint32_t)> wants_turn_;
    Watch watch_;

    Bytes input_;
    Bytes output_;
    size_t counted_bytes_ = 0;
    std::set<RequestId> pending_;
    bool may_be_librdmacm_ = peer_.by_librdmacm_name; // until a request shows otherwise
    bool stopping_ = false;
    bool input_ended_ = false;
    bool write_blocked_ = false;
    bool failed_ = false;
    bool is_shared_ = false;
};

} // namespace ibr
