// SPDX-License-Identifier: MIT
// Tells which user is at the other end of a connection.
#pragma once

#include "netlink_socket.hpp"

#include <sys/types.h>

#include <optional>

namespace ibr {

// The answer is good enough to limit each user's connections. Do not grant rights by it, because a
// TCP socket keeps the user that created it, whoever holds it now.
class ClientUsers {
public:
    ClientUsers();

    // Returns nothing for a client on another machine, and for any TCP client if the kernel lacks
    // tcp_diag.
    std::optional<uid_t> find(int socket);

private:
    std::optional<NetlinkSocket> diagnostics_;
};

} // namespace ibr
