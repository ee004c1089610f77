// SPDX-License-Identifier: MIT
// Admits control clients, and checks each request against its command's row.
#include "server.hpp"

#include "handlers.hpp"

#include <sys/socket.h>

namespace ibr::control {
namespace {

constexpr size_t max_connections = 64;
constexpr size_t max_unprivileged = 48;
constexpr size_t max_per_user = 16;

} // namespace

Server::Server(EventLoop& loop, std::string path, DaemonParts daemon)
    : loop_(loop), path_(std::move(path)), daemon_(std::move(daemon)), feed_(daemon_.dispatcher),
      listener_(loop, listen_unix(path_), [this](Fd socket) { add(std::move(socket)); })
{
}

Server::~Server()
{
    unlink(path_.c_str());
}

bool Server::has_room_for(uid_t user) const
{
    size_t unprivileged = 0;
    size_t own = 0;
    for (const Client& client : clients_) {
        unprivileged += is_privileged(client.user) ? 0 : 1;
        own += client.user == user ? 1 : 0;
    }
    return clients_.size() < max_connections &&
           (is_privileged(user) || (unprivileged < max_unprivileged && own < max_per_user));
}

void Server::add(Fd socket)
{
    const auto peer = peer_credentials(socket.get());
    if (!peer)
        return;
    if (!has_room_for(peer->uid)) {
        const std::string line =
            error_line(Refusal("busy", "the daemon has too many control connections"));
        send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
        return;
    }
    Client& client = clients_.emplace_back();
    client.user = peer->uid;
    client.location = locate_client(socket.get());
    try {
        client.connection.emplace(loop_, std::move(socket),
                                  [this, &client](const Command& command, Output& out) {
                                      return start(client, command, out);
                                  });
        client.owner = daemon_.dispatcher.add_owner({.user = peer->uid, .pid = peer->pid});
    } catch (const std::system_error& error) {
        clients_.pop_back();
        log::warning("turning a control client away: {}", error.what());
    }
}

void Server::serve()
{
    clients_.remove_if([this](Client& client) {
        if (client.connection->serve())
            return false;
        daemon_.dispatcher.remove_owner(client.owner);
        return true;
    });
}

void Server::check_ports(const Command& command) const
{
    std::set<std::string> known;
    std::string list;
    for (const auto& [id, port] : daemon_.resolver.ports()) {
        known.insert(port.info().name());
        list += (list.empty() ? "" : ", ") + port.info().name();
    }
    for (const std::string& name : ports_named_in(command))
        if (!known.contains(name))
            throw Refusal("no_such_port", fmt::format("there is no port {}; this node has {}", name,
                                                      list.empty() ? "none" : list));
}

std::unique_ptr<Task> Server::start(Client& client, const Command& command, Output& out)
{
    const CommandInfo& info = info_of(command);
    if (needs_privilege(command) && !is_privileged(client.user))
        throw Refusal("not_permitted", "only root or the daemon's user may do that");
    if (!info.accepts_unknown_ports)
        check_ports(command);
    if (!info.busy_message.empty() && std::ranges::count(clients_, &info, &Client::running) > 0)
        throw Refusal("busy", std::string(info.busy_message));
    client.running = &info;
    return start_command({daemon_, feed_, client.user, client.location, client.owner}, command,
                         out);
}

} // namespace ibr::control
