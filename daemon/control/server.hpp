// SPDX-License-Identifier: MIT
// The control socket: who may connect, and who may run which command.
#pragma once

#include "connection.hpp"
#include "listener.hpp"
#include "monitor.hpp"

#include <list>

namespace ibr::control {

class Server {
public:
    // Throws if it cannot listen.
    Server(EventLoop& loop, std::string path, DaemonParts daemon);
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server();

    // Call it last in each turn, when the shared table agrees with the core. Replies are written at
    // no other time, so once a flush is confirmed no client can read what it dropped.
    void serve();
    void announce(const Event& event) { feed_.announce(event); }

private:
    struct Client {
        uid_t user = 0;
        Owner owner{};
        ClientLocation location = ClientLocation::here;
        const CommandInfo* running = nullptr;
        std::optional<Connection> connection;
    };

    void add(Fd socket);
    [[nodiscard]] bool has_room_for(uid_t user) const;
    std::unique_ptr<Task> start(Client& client, const Command& command, Output& out);
    void check_ports(const Command& command) const;

    EventLoop& loop_;
    std::string path_;
    DaemonParts daemon_;
    MonitorFeed feed_;
    std::list<Client> clients_;
    Listener listener_;
};

} // namespace ibr::control
