// SPDX-License-Identifier: MIT
#pragma once

#include "acm_connection.hpp"
#include "client_users.hpp"

namespace ibr {

// All the connections of ACM clients, and who may have one.
class AcmClients {
public:
    AcmClients(EventLoop& loop, Desk& desk, SharedTable& table) : loop_(loop), service_(desk, table)
    {
    }

    // Lowered to what the descriptor limit allows.
    void set_limit(size_t max_clients);
    // Closes the socket if there is no place for it.
    void add(Fd socket);
    // Serves those that have had answers since the last call.
    void flush();

    void stop_reading();
    [[nodiscard]] size_t waiting_requests() const { return load_.requests; }
    [[nodiscard]] std::vector<int> idle_sockets() const;

    [[nodiscard]] size_t size() const { return clients_.size(); }
    [[nodiscard]] uint64_t refused() const { return refused_; }

private:
    using User = std::optional<uid_t>; // those that we cannot tell count as one

    struct Client {
        User user;
        std::unique_ptr<AcmConnection> connection;
    };

    void serve(int fd, uint32_t events);

    EventLoop& loop_;
    AcmService service_;
    AcmLoad load_;
    ClientUsers users_;
    std::unordered_map<int, Client> clients_;
    std::map<User, size_t> per_user_;
    std::vector<int> answered_;
    size_t limit_ = 0;
    uint64_t refused_ = 0;
};

} // namespace ibr
