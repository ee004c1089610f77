// SPDX-License-Identifier: MIT
#pragma once

#include "address.hpp"
#include "event_loop.hpp"

#include <sys/types.h>

namespace ibr {

// Anybody may connect. It replaces a dead socket at that path, but never a live one.
Fd listen_unix(const std::string& path);
Fd listen_tcp(const Address& address, uint16_t port);

struct TcpName {
    Address address;
    uint16_t port = 0;
};

// These give nothing for a socket of the other kind.
std::optional<TcpName> tcp_name(int socket);
std::optional<TcpName> tcp_peer_name(int socket);
std::optional<std::string> unix_name(int socket);
std::optional<uid_t> peer_user(int socket);

// Accepts connections, as non-blocking descriptors.
class Listener {
public:
    Listener(EventLoop& loop, Fd socket, std::function<void(Fd)> accepted);

    // Takes in the whole backlog.
    void accept_all();
    [[nodiscard]] int fd() const { return socket_.get(); }

private:
    void accept_waiting(unsigned most);
    bool turn_one_away();

    Fd socket_;
    Fd spare_;
    std::function<void(Fd)> accepted_;
    Watch watch_;
    Timer pause_;
};

// For a stored listener that is no longer wanted. Just closing it would reset those in its backlog,
// and would not free its port until systemd has closed its copy too.
void retire_listener(EventLoop& loop, Fd socket, std::function<void(Fd)> accepted);

} // namespace ibr
