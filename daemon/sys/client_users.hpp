// SPDX-License-Identifier: MIT
#pragma once

#include "netlink_socket.hpp"

#include <sys/types.h>

#include <optional>

namespace ibr {

// Tells which user is at the other end of a connection: good enough for sharing places out, but
// not for granting rights, since a TCP socket keeps the user that made it.
class ClientUsers {
public:
    ClientUsers();

    // Nothing for a client on another machine, or if the kernel lacks tcp_diag.
    std::optional<uid_t> find(int socket);

private:
    std::optional<NetlinkSocket> diagnostics_;
};

} // namespace ibr
