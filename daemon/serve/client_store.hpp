// SPDX-License-Identifier: MIT
// Keeps librdmacm's connections open through a crash, in systemd's descriptor store.
//
// librdmacm never reconnects, and its program dies of SIGPIPE once no process holds our end of the
// connection. So systemd gets a copy of each connection.
//
// A crash loses the requests that we had read, and the next run cannot know whether their replies
// went out. A second reply could give the client the path of another request, and no reply could
// hang it. So each connection has a busy mark, in memory that systemd keeps too. The next run
// serves only the connections whose mark is clear.
#pragma once

#include "event_loop.hpp"

#include <cstdint>
#include <set>
#include <span>
#include <vector>

namespace ibr {

// A connection's mark is set before a request is read, and cleared after the reply is written.
class BusyMark {
public:
    BusyMark() = default; // does nothing, for a connection that is not stored
    BusyMark(uint64_t& word, uint64_t inode) : word_(&word), inode_(inode) {}

    void set(bool busy) const
    {
        if (word_)
            *word_ = busy ? inode_ : 0;
    }

private:
    volatile uint64_t* word_ = nullptr;
    uint64_t inode_ = 0;
};

class ClientStore {
public:
    // Takes the previous run's marks, if it left any. Throws std::system_error.
    ClientStore(EventLoop& loop, const Fd& previous_marks);
    ClientStore(const ClientStore&) = delete;
    ClientStore& operator=(const ClientStore&) = delete;
    ~ClientStore();

    // Whether the previous run may have owed a reply on this socket, which it stored.
    [[nodiscard]] bool was_busy(int socket) const;

    BusyMark add(int socket);
    // Sends the added sockets to systemd. If systemd's queue is full, a timer tries again.
    void flush();
    // Like flush(), but for the exit, so it waits until systemd's queue has room.
    void hand_over();
    // Call this before closing a socket. Closing alone would not end the connection, because
    // systemd has a copy.
    void hang_up(int socket);

private:
    bool knows_previous_marks_ = true;
    std::set<uint64_t> previously_busy_;
    // The first word is the format's version. Then each descriptor has one word, which is its
    // socket's inode while it is busy, and otherwise 0.
    std::span<uint64_t> words_;
    std::vector<int> unsent_;
    Timer retry_;
};

} // namespace ibr
