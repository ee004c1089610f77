// SPDX-License-Identifier: MIT
// Holds the connections that we will not serve, because closing them would kill their programs with
// SIGPIPE.
#pragma once

#include "client_store.hpp"
#include "event_loop.hpp"

#include <optional>

namespace ibr {

// We shut down only our sending side, and discard what the client sends. Each of librdmacm's
// lookups then reads the end of the stream at once, and librdmacm asks the kernel instead.
class RefusedClients {
public:
    RefusedClients(EventLoop& loop, ClientStore& store) : loop_(loop), store_(store) {}

    // Keeps the socket until the client closes it. Returns false if the socket cannot be watched,
    // and has been closed.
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
