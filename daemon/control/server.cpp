// SPDX-License-Identifier: MIT
#include "server.hpp"

#include "metrics.hpp"
#include "replies.hpp"

#include <sys/socket.h>

namespace ibr::control {
namespace {

using Verb = Command::Verb;

constexpr size_t max_connections = 64;
constexpr size_t max_unprivileged = 48;
constexpr size_t max_per_user = 16;

// Short of resolve-cli's default timeout, and enough to give up on an SA with the default policy.
constexpr std::chrono::seconds longest_check(8);

bool is_privileged(uid_t user)
{
    return user == 0 || user == geteuid();
}

// Asks each SA for a sign of life before it reports, since an idle daemon would not know.
class HealthCheck : public Task {
public:
    HealthCheck(DaemonParts& daemon, Command command, Output& out)
        : daemon_(daemon), command_(std::move(command)), out_(out),
          deadline_(daemon.resolver.now() + longest_check)
    {
        daemon.resolver.check_sa();
    }

    Time step() override
    {
        for (const auto& [id, port] : daemon_.resolver.ports())
            if (command_.covers(port.info().name()) && port.session().is_checking() &&
                daemon_.resolver.now() < deadline_)
                return deadline_;
        const Health health = assess(daemon_.resolver, command_, deadline_ - longest_check);
        out_.finish(command_.verb == Verb::status ? reply::status(daemon_, command_, health)
                                                  : reply::metrics(metrics(daemon_, health)));
        return on_news;
    }

private:
    DaemonParts& daemon_;
    Command command_;
    Output& out_;
    Time deadline_;
};

class Reload : public Task {
public:
    Reload(DaemonParts& daemon, Output& out) : out_(out)
    {
        // The reload goes on if its client leaves.
        daemon.reload([line = line_](const std::string& error, const config::Warnings& warnings) {
            *line = reply::reloaded(error, warnings);
        });
    }

    Time step() override
    {
        if (!line_->empty())
            out_.finish(*line_);
        return on_news;
    }

private:
    Output& out_;
    std::shared_ptr<std::string> line_ = std::make_shared<std::string>();
};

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

bool Server::has_place_for(uid_t user) const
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
    const auto user = peer_user(socket.get());
    if (!user)
        return;
    if (!has_place_for(*user)) {
        const std::string line =
            reply::error(Refusal("busy", "the daemon has too many control connections"));
        send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
        return;
    }
    Client& client = clients_.emplace_back();
    client.user = *user;
    client.location = locate_client(socket.get());
    try {
        client.connection.emplace(loop_, std::move(socket),
                                  [this, &client](const Command& command, Output& out) {
                                      return start(client, command, out);
                                  });
    } catch (const std::system_error& error) {
        clients_.pop_back();
        log::warning("turning a control client away: {}", error.what());
    }
}

void Server::serve()
{
    clients_.remove_if([](Client& client) { return !client.connection->serve(); });
}

void Server::check_ports(const Command& command) const
{
    std::set<std::string> known;
    std::string list;
    for (const auto& [id, port] : daemon_.resolver.ports()) {
        known.insert(port.info().name());
        list += (list.empty() ? "" : ", ") + port.info().name();
    }
    for (const std::string& name : command.ports)
        if (!known.contains(name))
            throw Refusal("no_such_port", fmt::format("there is no port {}; this node has {}", name,
                                                      list.empty() ? "none" : list));
}

Resolver::Flushed Server::flush(const Command& command)
{
    if (command.ports.empty())
        return daemon_.resolver.flush(std::nullopt, command.destination);
    Resolver::Flushed total;
    for (const auto& [id, port] : daemon_.resolver.ports()) {
        if (command.covers(port.info().name())) {
            const auto flushed = daemon_.resolver.flush(id, command.destination);
            total.paths += flushed.paths;
            total.addresses += flushed.addresses;
        }
    }
    return total;
}

std::unique_ptr<Task> Server::start(Client& client, const Command& command, Output& out)
{
    if (command.needs_privilege() && !is_privileged(client.user))
        throw Refusal("not_permitted", "only root or the daemon's user may do that");
    // To status, a missing port is ill health rather than a mistake.
    if (command.verb != Verb::status)
        check_ports(command);

    switch (command.verb) {
    case Verb::status:
    case Verb::metrics:
        return std::make_unique<HealthCheck>(daemon_, command, out);
    case Verb::explain:
        return start_explain(daemon_, command, client.location, out);
    case Verb::cache:
        return start_listing(daemon_, command, out);
    case Verb::monitor:
        return feed_.subscribe(out);
    case Verb::reload:
        return std::make_unique<Reload>(daemon_, out);
    case Verb::verify:
        // Each holds a copy of the cache, and keeps the SA busy.
        for (const Client& other : clients_)
            if (other.is_verifying)
                throw Refusal("busy", "the cache is being verified already");
        client.is_verifying = true;
        return start_verify(daemon_, command, out);
    case Verb::flush: {
        const auto flushed = flush(command);
        log::info("user {} flushed {} paths and {} addresses", client.user, flushed.paths,
                  flushed.addresses);
        out.finish(reply::flushed(flushed));
        break;
    }
    case Verb::log_level:
        if (command.level)
            log::set_level(*command.level);
        out.finish(reply::log_level(log::level()));
        break;
    }
    return nullptr;
}

} // namespace ibr::control
