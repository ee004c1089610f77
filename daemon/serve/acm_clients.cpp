// SPDX-License-Identifier: MIT
// Admits, refuses, serves and hands over the connections of ACM clients.
#include "acm_clients.hpp"

#include "listener.hpp"
#include "log.hpp"
#include "process.hpp"
#include "service_manager.hpp"
#include "text.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <utility>

namespace ibr {
namespace {

// Ordinary clients never get these descriptors. Half are for ports, files, name lookups and the
// control socket, and half are for refused clients.
constexpr size_t reserved_descriptors = 256;
constexpr size_t max_refused_clients = 16'384;

} // namespace

void AcmClients::set_limit(size_t max_clients)
{
    const size_t descriptors = descriptor_limit();
    const size_t reserved = std::min(reserved_descriptors, descriptors / 2);
    limit_ = std::min(max_clients, descriptors - reserved);
    refused_limit_ = std::min(descriptors - limit_ - reserved / 2, max_refused_clients);
    if (limit_ < max_clients)
        log::info("the limit of {} open files leaves room for {}", descriptors,
                  count_text(limit_, "client"));
}

// One user may hold at most three quarters of the connections.
bool AcmClients::has_room_for(User user) const
{
    const auto held = per_user_.find(user);
    return clients_.size() < limit_ &&
           (held == per_user_.end() || held->second < limit_ - limit_ / 4);
}

void AcmClients::add_tool(Fd socket)
{
    add(std::move(socket), false);
}

void AcmClients::add_librdmacm(Fd socket)
{
    add(std::move(socket), true);
}

void AcmClients::inherit_librdmacm(Fd socket)
{
    if (store_.was_busy(socket.get()))
        refuse(std::move(socket), true);
    else
        add_librdmacm(std::move(socket));
}

void AcmClients::add(Fd socket, bool by_librdmacm_name)
{
    const int fd = socket.get();
    const ClientIdentity identity = users_.find(fd);
    const User user = identity.user;
    if (!has_room_for(user)) {
        ++refused_;
        log::warning("turning a client away: {} are connected (server.max_clients)",
                     clients_.size());
        refuse(std::move(socket), by_librdmacm_name);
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
    const AcmPeer peer{dispatcher_.add_owner(identity), locate_client(fd), by_librdmacm_name};
    try {
        auto connection =
            std::make_unique<AcmConnection>(loop_, fd, peer, service_, load_, wants_turn);
        if (by_librdmacm_name)
            connection->mark_with(store_.add(fd));
        clients_[fd] = {std::move(socket), user, std::move(connection)};
        ++per_user_[user];
    } catch (const std::system_error& error) {
        dispatcher_.remove_owner(peer.owner);
        ++refused_;
        log::warning("turning a client away: {}", error.what());
    }
}

// Once refused clients hold half of their descriptors, the daemon withdraws librdmacm's names. The
// other half is for librdmacm programs that found those names just before. A tool's connection is
// then closed instead, which libibresolve also takes as a refusal.
void AcmClients::refuse(Fd socket, bool by_librdmacm_name)
{
    const int fd = socket.get();
    if (by_librdmacm_name ? refused_clients_.size() >= refused_limit_ : is_crowded()) {
        store_.hang_up(fd);
        return;
    }
    // The connection is stored as busy. We have shut down its sending side, so the next run could
    // not reply on it either.
    if (refused_clients_.add(std::move(socket)) && by_librdmacm_name)
        store_.add(fd).set(true);
}

void AcmClients::serve(int fd, uint32_t events)
{
    using State = AcmConnection::State;
    const auto found = clients_.find(fd);
    const State state =
        found == clients_.end() ? State::open : found->second.connection->serve(events);
    if (state == State::open)
        return;

    Client client = std::move(clients_.extract(found).mapped());
    dispatcher_.remove_owner(client.connection->peer().owner);
    client.connection.reset();
    if (--per_user_.at(client.user) == 0)
        per_user_.erase(client.user);
    if (state == State::over) {
        store_.hang_up(fd);
        return;
    }
    ++refused_;
    log::warning("turning a client away: several processes share its librdmacm connection");
    refused_clients_.add(std::move(client.socket));
}

void AcmClients::flush()
{
    for (const int fd : std::exchange(answered_, {}))
        serve(fd, 0);
}

void AcmClients::begin_stop()
{
    service_.stop_holding_librdmacm();
    for (auto& [fd, client] : clients_)
        client.connection->begin_stop();
}

void AcmClients::hand_over()
{
    store_.hand_over();
    std::vector<int> idle_tools;
    for (const auto& [fd, client] : clients_)
        if (!client.connection->peer().by_librdmacm_name && client.connection->is_idle())
            idle_tools.push_back(fd);
    ServiceManager::store(ServiceManager::Stored::tool_client, idle_tools);
}

} // namespace ibr
