// SPDX-License-Identifier: MIT
// A non-blocking stream socket that is safe inside another program.
#pragma once

#include "messages.hpp"

#include <sys/socket.h>
#include <sys/types.h>

namespace ibr::client {

// The application may fork, or close our descriptor and reuse its number. So a Connection remembers
// the socket's inode and the process that made it. None of its functions waits.
class Connection {
public:
    Connection() = default;
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection() { close(); }

    void swap(Connection& other) noexcept;

    // EINPROGRESS means that a TCP handshake has begun: call finish_connect() once the descriptor
    // is writable. Any other error closes the socket. EAGAIN means that the backlog is full.
    int connect(const sockaddr& address, socklen_t size);
    int finish_connect();
    void close();

    [[nodiscard]] int descriptor() const { return socket_.descriptor; }

    // Returns false after a fork, or if the application took the descriptor.
    [[nodiscard]] bool usable() const;

    // These add the number of bytes that they moved to `done`. A lost connection is ECONNRESET.
    int send(Bytes bytes, size_t& done) const;
    int receive(std::span<uint8_t> buffer, size_t& done) const;

private:
    [[nodiscard]] bool holds_descriptor() const;
    int create(int family);

    struct {
        int descriptor = -1;
        pid_t process = 0;
        dev_t device = 0;
        ino_t inode = 0;
    } socket_;
};

} // namespace ibr::client
