// SPDX-License-Identifier: MIT
#pragma once

#include "connection.hpp"
#include "socket_address.hpp"

#include <climits>

namespace ibr::client {

// Where the daemon is: a runtime folder, a Unix socket, or a TCP host.
class Place {
public:
    // See ibresolve_open(). After a failure, the place has no daemon.
    int assign(const char* where);

    int connect(Connection& connection, Time deadline) const;

    // A file of the runtime folder, or -1. Opening it never blocks.
    [[nodiscard]] int open_file(const char* name) const;

private:
    [[nodiscard]] bool is_local() const { return host_count_ == 0 && path_[0] != '\0'; }
    int assign_path(const char* path);
    int assign_host(const char* where);
    [[nodiscard]] uint16_t read_port(const char* name) const;
    int connect_unix(Connection& connection, const char* name, Time deadline) const;
    int connect_local(Connection& connection, Time deadline) const;

    char path_[PATH_MAX]{};
    SocketAddress hosts_[4]{};
    size_t host_count_ = 0;
};

} // namespace ibr::client
