// SPDX-License-Identifier: MIT
#pragma once

#include "event_loop.hpp"

namespace ibr {

// Connections that we will not serve, but cannot close without killing their programs by SIGPIPE.
// We shut down only our own direction, and discard what comes. Each of librdmacm's lookups then
// meets the end of the stream at once, and goes on to the kernel.
class RefusedClients {
public:
    explicit RefusedClients(EventLoop& loop) : loop_(loop) {}

    // Keeps the socket until the client closes it. False if it cannot.
    bool add(Fd socket);
    [[nodiscard]] size_t size() const { return clients_.size(); }

private:
    struct Client {
        Client(EventLoop& loop, Fd connection, std::function<void(uint32_t)> readable)
            : socket(std::move(connection)), watch(loop, socket.get(), std::move(readable))
        {
        }

        Fd socket;
        Watch watch;
    };

    void discard_input(int socket);

    EventLoop& loop_;
    std::map<int, Client> clients_;
};

} // namespace ibr
