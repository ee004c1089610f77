// SPDX-License-Identifier: MIT
#include "acm_clients.hpp"

#include "listener.hpp"
#include "log.hpp"
#include "process.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

namespace ibr {
namespace {

// For ports, files, name lookups and the control socket.
constexpr size_t reserved_descriptors = 256;

} // namespace

void AcmClients::set_limit(size_t max_clients)
{
    const size_t descriptors = descriptor_limit();
    limit_ = std::min(max_clients, descriptors - std::min(reserved_descriptors, descriptors / 2));
    if (limit_ < max_clients)
        log::info("the limit of {} open files leaves room for {} clients", descriptors, limit_);
}

void AcmClients::add(Fd socket)
{
    const int fd = socket.get();
    const User user = users_.find(fd);
    const auto held = per_user_.find(user);
    // A quarter of the places is kept from any one user.
    if (clients_.size() >= limit_ ||
        (held != per_user_.end() && held->second >= limit_ - limit_ / 4)) {
        ++refused_;
        log::warning("turning a client away: {} are connected (server.max_clients)",
                     clients_.size());
        return;
    }
    if (const int on = 1; tcp_name(fd))
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));

    const auto wants_turn = [this, fd](uint32_t events) {
        if (events != 0)
            serve(fd, events);
        else if (answered_.empty() || answered_.back() != fd)
            answered_.push_back(fd);
    };
    try {
        clients_[fd] = {user, std::make_unique<AcmConnection>(loop_, std::move(socket), service_,
                                                              load_, wants_turn)};
        ++per_user_[user];
    } catch (const std::system_error& error) {
        ++refused_;
        log::warning("turning a client away: {}", error.what());
    }
}

void AcmClients::serve(int fd, uint32_t events)
{
    const auto client = clients_.find(fd);
    if (client == clients_.end() || client->second.connection->serve(events))
        return;
    if (--per_user_.at(client->second.user) == 0)
        per_user_.erase(client->second.user);
    clients_.erase(client);
}

void AcmClients::flush()
{
    for (const int fd : std::exchange(answered_, {}))
        serve(fd, 0);
}

void AcmClients::stop_reading()
{
    for (auto& [fd, client] : clients_)
        client.connection->stop_reading();
}

std::vector<int> AcmClients::idle_sockets() const
{
    std::vector<int> sockets;
    for (const auto& [fd, client] : clients_)
        if (client.connection->is_idle())
            sockets.push_back(fd);
    return sockets;
}

} // namespace ibr
