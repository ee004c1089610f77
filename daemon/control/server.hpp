// SPDX-License-Identifier: MIT
#pragma once

#include "connection.hpp"
#include "listener.hpp"
#include "monitor.hpp"

#include <list>

namespace ibr::control {

// The control socket: who may connect, and who may do what.
class Server {
public:
    // Throws if it cannot listen.
    Server(EventLoop& loop, std::string path, DaemonParts daemon);
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server();

    // Call last in each turn, with the shared table in step with the core. Nothing is written at
    // any other time, so once a flush is confirmed no client can read what it dropped.
    void serve();
    void announce(const Event& event) { feed_.announce(event); }

private:
    struct Client {
        uid_t user = 0;
        ClientLocation location = ClientLocation::here;
        bool is_verifying = false;
        std::optional<Connection> connection;
    };

    void add(Fd socket);
    [[nodiscard]] bool has_place_for(uid_t user) const;
    std::unique_ptr<Task> start(Client& client, const Command& command, Output& out);
    void check_ports(const Command& command) const;
    Resolver::Flushed flush(const Command& command);

    EventLoop& loop_;
    std::string path_;
    DaemonParts daemon_;
    MonitorFeed feed_;
    std::list<Client> clients_;
    Listener listener_;
};

} // namespace ibr::control
