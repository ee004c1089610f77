// SPDX-License-Identifier: MIT
// Where the daemon is (a runtime folder, a Unix socket or a TCP host), and how to connect to it.
#pragma once

#include "connection.hpp"
#include "socket_address.hpp"

#include <cerrno>
#include <climits>

namespace ibr::client {

class DaemonAddress {
public:
    // A daemon may listen on any of several sockets, which are tried in order. This records how far
    // the search has come.
    struct Search {
        size_t candidate = 0;
        int error = ECONNREFUSED; // the most informative error so far

        void record_failure(int failure);
    };

    // `where` is as for ibresolve_open(). After a failure, every connect() is refused.
    int assign(const char* where);

    // These never wait. After EINPROGRESS, call continue_connect() when the descriptor is writable.
    // After EAGAIN, which means a full backlog, call connect() again later. Any other error means
    // that every candidate has failed.
    int connect(Connection& connection, Search& search) const;
    int continue_connect(Connection& connection, Search& search) const;

    // Opens a file in the runtime folder without blocking, or returns -1.
    [[nodiscard]] int open_file(const char* name) const;

private:
    [[nodiscard]] bool is_local() const { return host_count_ == 0 && path_[0] != '\0'; }
    int assign_path(const char* path);
    int assign_host(const char* where);
    [[nodiscard]] uint16_t read_port(const char* name) const;
    int connect_candidate(Connection& connection, size_t candidate) const;
    int connect_unix(Connection& connection, const char* name) const;
    int connect_loopback(Connection& connection, const char* port_file) const;

    char path_[PATH_MAX]{};
    SocketAddress hosts_[4]{};
    size_t host_count_ = 0;
};

} // namespace ibr::client
