// SPDX-License-Identifier: MIT
#pragma once

#include "client_store.hpp"
#include "event_loop.hpp"

#include <optional>

namespace ibr {

// Connections that we will not serve, but cannot close without killing their programs by SIGPIPE.
// We shut down only our own direction, and discard what comes. Each of librdmacm's lookups then
// meets the end of the stream at once, and goes on to the kernel.
class RefusedClients {
public:
    RefusedClients(EventLoop& loop, ClientStore& store) : loop_(loop), store_(store) {}

    // Keeps the socket until the client closes it. False if it cannot.
    bool add(Fd socket);
    [[nodiscard]] size_t size() const { return clients_.size(); }

private:
    struct Client {
        Fd socket;
        std::optional<Watch> watch;
    };

    void discard_input(int socket);
    void drop(int socket);

    EventLoop& loop_;
    ClientStore& store_;
    std::map<int, Client> clients_;
};

} // namespace ibr
