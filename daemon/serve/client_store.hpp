// SPDX-License-Identifier: MIT
// Keeps librdmacm's connections open through a crash. librdmacm never reconnects, and its program
// dies of SIGPIPE once nobody holds our end, so systemd gets a copy of each connection.
//
// A request that we had read dies with us, and the next run cannot know whether its reply went out.
// Replying again could give the client another request's path, and not replying could hang it. So
// each connection has a busy mark, in memory that systemd keeps too, and the next run carries on
// only with those that have none.
#pragma once

#include "event_loop.hpp"

#include <cstdint>
#include <set>
#include <span>
#include <vector>

namespace ibr {

// Set from before a request is read until after its reply is written.
class BusyMark {
public:
    BusyMark() = default; // of a connection that is not stored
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

    // For a socket that the previous run stored.
    [[nodiscard]] bool was_busy(int socket) const;

    BusyMark add(int socket);
    // Hands systemd the sockets that it lacks: now if it has room for messages, or else later.
    void flush();
    // The same at the exit, when there is no later, so this waits for room.
    void hand_over();
    // Call before closing a socket: that alone would not end the connection.
    void hang_up(int socket);

private:
    bool knows_previous_marks_ = true;
    std::set<uint64_t> previously_busy_;
    // The format's version, then for each descriptor the inode of its socket if busy, or 0.
    std::span<uint64_t> words_;
    std::vector<int> unsent_;
    Timer retry_;
};

} // namespace ibr
