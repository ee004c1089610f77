// SPDX-License-Identifier: MIT
// Tells which user and process are at the other end of a connection.
#pragma once

#include "netlink_socket.hpp"

#include <sys/types.h>

#include <chrono>
#include <optional>

namespace ibr {

struct ClientIdentity {
    std::optional<uid_t> user;
    pid_t pid = 0;             // 0 for TCP, and for a process outside our PID namespace
    uint64_t socket_inode = 0; // of a TCP client's own end, by which /proc leads to its process
    std::chrono::system_clock::time_point connected = std::chrono::system_clock::now();
};

// The answer is good enough to limit each user's connections. Do not grant rights by it, because a
// TCP socket keeps the user that created it, whoever holds it now.
class ClientUsers {
public:
    ClientUsers();

    // Finds no user for a client on another machine, or for any TCP client if the kernel lacks
    // tcp_diag.
    ClientIdentity find(int socket);

private:
    std::optional<NetlinkSocket> diagnostics_;
};

} // namespace ibr
