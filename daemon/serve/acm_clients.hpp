// SPDX-License-Identifier: MIT
#pragma once

#include "acm_connection.hpp"
#include "client_users.hpp"
#include "refused_clients.hpp"

namespace ibr {

// All the connections of ACM clients, and who may have one.
class AcmClients {
public:
    AcmClients(EventLoop& loop, RequestDispatcher& dispatcher, SharedTable& table,
               const Fd& previous_busy_marks)
        : loop_(loop), service_(dispatcher, table), store_(loop, previous_busy_marks),
          refused_clients_(loop, store_)
    {
    }

    // Lowered to what the descriptor limit allows.
    void set_limit(size_t max_clients);
    // By the name that the client came by. If there is no place for it, its lookups are refused.
    void add_tool(Fd socket);
    void add_librdmacm(Fd socket);
    // For one that the previous run stored.
    void inherit_librdmacm(Fd socket);
    // Serves those that have had answers since the last call.
    void flush();
    // Call at the end of each turn, so that systemd has a new client before we read from it.
    void store_newcomers() { store_.flush(); }

    // Whether the descriptors for refused clients are running out.
    [[nodiscard]] bool is_crowded() const { return refused_clients_.size() >= spare_places_ / 2; }

    void begin_stop();
    [[nodiscard]] size_t waiting_requests() const { return load_.requests; }
    // Leaves with systemd every connection that the next run can carry on.
    void hand_over();

    [[nodiscard]] size_t size() const { return clients_.size(); }
    [[nodiscard]] uint64_t refused() const { return refused_; }

private:
    using User = std::optional<uid_t>; // those that we cannot tell count as one

    struct Client {
        Fd socket;
        User user;
        std::unique_ptr<AcmConnection> connection;
    };

    [[nodiscard]] bool has_place_for(User user) const;
    void add(Fd socket, bool by_librdmacm_name);
    void refuse(Fd socket, bool by_librdmacm_name);
    void serve(int fd, uint32_t events);

    EventLoop& loop_;
    AcmService service_;
    AcmLoad load_;
    ClientUsers users_;
    ClientStore store_;
    RefusedClients refused_clients_;
    std::unordered_map<int, Client> clients_;
    std::map<User, size_t> per_user_;
    std::vector<int> answered_;
    size_t limit_ = 0;
    size_t spare_places_ = 0;
    uint64_t refused_ = 0;
};

} // namespace ibr
