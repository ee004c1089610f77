// SPDX-License-Identifier: MIT
// Half closes refused connections, and discards their input.
#include "refused_clients.hpp"

#include "log.hpp"

#include <sys/socket.h>

#include <array>

namespace ibr {

bool RefusedClients::add(Fd socket)
{
    const int fd = socket.get();
    shutdown(fd, SHUT_WR);
    Client& client = clients_[fd];
    client.socket = std::move(socket);
    try {
        client.watch.emplace(loop_, fd, [this, fd](uint32_t) { discard_input(fd); });
        return true;
    } catch (const std::system_error& error) {
        log::warning("closing a refused client: {}", error.what());
        drop(fd);
        return false;
    }
}

void RefusedClients::discard_input(int socket)
{
    std::array<uint8_t, 32'768> ignored{};
    const ssize_t size = recv(socket, ignored.data(), ignored.size(), MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        drop(socket);
}

void RefusedClients::drop(int socket)
{
    store_.hang_up(socket);
    clients_.erase(socket);
}

} // namespace ibr
