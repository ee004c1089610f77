// SPDX-License-Identifier: MIT
// Opens listening sockets, accepts their connections, and reads the names of sockets.
#pragma once

#include "address.hpp"
#include "event_loop.hpp"

#include <sys/socket.h>

namespace ibr {

// Any user may connect to the socket. It replaces a stale socket at that path, but never one that
// something still listens on.
Fd listen_unix(const std::string& path);
Fd listen_tcp(const Address& address, uint16_t port);

struct TcpName {
    Address address;
    uint16_t port = 0;
};

// The first two return nothing for a Unix socket, and the last two return nothing for a TCP socket.
std::optional<TcpName> tcp_name(int socket);
std::optional<TcpName> tcp_peer_name(int socket);
std::optional<std::string> unix_name(int socket);
std::optional<ucred> peer_credentials(int socket);

// Accepts connections, as non-blocking descriptors.
class Listener {
public:
    Listener(EventLoop& loop, Fd socket, std::function<void(Fd)> accepted);

    // Accepts every connection in the backlog.
    void accept_all();
    [[nodiscard]] int fd() const { return socket_.get(); }

private:
    void accept_waiting(unsigned most);
    bool turn_one_away();

    Fd socket_;
    Fd spare_; // closed to make room when the process is out of descriptors
    std::function<void(Fd)> accepted_;
    Watch watch_;
    Timer pause_;
};

// Accepts the backlog of a listener from systemd's descriptor store, and then shuts the listener
// down. Only closing it would reset the clients in its backlog. It would also leave the port in use
// until systemd has closed its own copy.
void retire_listener(EventLoop& loop, Fd socket, std::function<void(Fd)> accepted);

} // namespace ibr
