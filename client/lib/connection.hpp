// SPDX-License-Identifier: MIT
#pragma once

#include "clock.hpp"
#include "messages.hpp"

#include <sys/socket.h>
#include <sys/types.h>

namespace ibr::client {

// A non-blocking stream socket. It lives in somebody else's process, which may fork, or close the
// descriptor and reuse its number, so it remembers which socket it is and whose.
class Connection {
public:
    Connection() = default;
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection() { close(); }

    void swap(Connection& other) noexcept;

    int open(const sockaddr& address, socklen_t size, Time deadline);
    void close();

    // False after a fork, or if the application took the descriptor.
    [[nodiscard]] bool usable() const;

    // These never wait, and add what they moved to `done`. A lost connection is ECONNRESET.
    int send(Bytes bytes, size_t& done) const;
    int receive(std::span<uint8_t> buffer, size_t& done) const;

    [[nodiscard]] int wait(short events, Time deadline) const;

private:
    [[nodiscard]] bool holds_descriptor() const;
    int create(int family);
    [[nodiscard]] int connect(const sockaddr& address, socklen_t size, Time deadline) const;

    struct {
        int descriptor = -1;
        pid_t process = 0;
        dev_t device = 0;
        ino_t inode = 0;
    } socket_;
};

} // namespace ibr::client
