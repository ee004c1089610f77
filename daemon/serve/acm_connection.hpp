// SPDX-License-Identifier: MIT
// One ACM client's connection: splits its stream into requests, and writes the replies.
#pragma once

#include "acm_service.hpp"
#include "client_store.hpp"

namespace ibr {

// The waiting requests and the buffered bytes of all connections together. While either is high,
// each connection may have only one request waiting, which is all that stock librdmacm needs. That
// way greedy clients cannot crowd out the others, however many they are.
struct AcmLoad {
    static constexpr size_t many_requests = 16'384;
    static constexpr size_t many_bytes = 16 << 20;

    size_t requests = 0;
    size_t bytes = 0;

    [[nodiscard]] bool is_high() const { return requests >= many_requests || bytes >= many_bytes; }
};

// We stop reading from a client that sends faster than it is answered, or that does not read its
// replies. We never close its connection for that, because stock librdmacm would die of SIGPIPE.
class AcmConnection {
public:
    enum class State : uint8_t {
        open,
        over,
        shared, // several processes use it, and could take each other's replies
    };

    // The connection calls wants_turn() when it needs serve(). If the argument has epoll events,
    // call serve() with them at once. If it is 0, call serve(0) before the turn ends. The socket
    // must outlive the connection.
    AcmConnection(EventLoop& loop, int socket, const AcmPeer& peer, AcmService& service,
                  AcmLoad& load, std::function<void(uint32_t)> wants_turn);
    AcmConnection(const AcmConnection&) = delete;
    AcmConnection& operator=(const AcmConnection&) = delete;
    ~AcmConnection();

    void mark_with(BusyMark mark) { busy_ = mark; }

    // Reads, answers and writes what it can.
    State serve(uint32_t events);

    // Stops reading, so that new requests stay in the socket for the next run. librdmacm must not
    // wait that long, so it is served until the daemon exits.
    void begin_stop();
    [[nodiscard]] bool is_waiting() const { return !pending_.empty(); }
    // Whether another process could continue this connection with nothing but the socket.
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
