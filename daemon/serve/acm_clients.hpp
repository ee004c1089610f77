// SPDX-License-Identifier: MIT
// Owns the connections of all ACM clients, and decides which clients are admitted.
#pragma once

#include "acm_connection.hpp"
#include "client_users.hpp"
#include "refused_clients.hpp"

namespace ibr {

// A client that connects by one of librdmacm's names counts as librdmacm. Any other is a "tool":
// ib_acme, libibresolve or the shim.
class AcmClients {
public:
    AcmClients(EventLoop& loop, RequestDispatcher& dispatcher, SharedTable& table,
               const Fd& previous_busy_marks)
        : loop_(loop), dispatcher_(dispatcher), service_(dispatcher, table),
          store_(loop, previous_busy_marks), refused_clients_(loop, store_)
    {
    }

    // The limit is lowered if the process may not open that many descriptors.
    void set_limit(size_t max_clients);
    // Call the one that matches the socket to which the client connected. A client that is over the
    // limit has all its lookups refused.
    void add_tool(Fd socket);
    void add_librdmacm(Fd socket);
    // Adopts a connection that the previous run left in systemd's descriptor store.
    void inherit_librdmacm(Fd socket);
    // Serves the connections that have got answers since the last call.
    void flush();
    // Call at the end of each turn, so that systemd has a new client before we read from it.
    void store_new_clients() { store_.flush(); }

    // Whether half of the descriptors for refused clients are in use.
    [[nodiscard]] bool is_crowded() const { return refused_clients_.size() >= refused_limit_ / 2; }

    void begin_stop();
    [[nodiscard]] size_t waiting_requests() const { return load_.requests; }
    // Stores with systemd every connection that the next run can continue.
    void hand_over();

    [[nodiscard]] size_t size() const { return clients_.size(); }
    [[nodiscard]] uint64_t refused() const { return refused_; }

private:
    using User = std::optional<uid_t>; // all unknown users count as one

    struct Client {
        Fd socket;
        User user;
        std::unique_ptr<AcmConnection> connection;
    };

    [[nodiscard]] bool has_room_for(User user) const;
    void add(Fd socket, bool by_librdmacm_name);
    void refuse(Fd socket, bool by_librdmacm_name);
    void serve(int fd, uint32_t events);

    EventLoop& loop_;
    RequestDispatcher& dispatcher_;
    AcmService service_;
    AcmLoad load_;
    ClientUsers users_;
    ClientStore store_;
    RefusedClients refused_clients_;
    std::unordered_map<int, Client> clients_;
    std::map<User, size_t> per_user_;
    std::vector<int> answered_;
    size_t limit_ = 0;
    size_t refused_limit_ = 0;
    uint64_t refused_ = 0;
};

} // namespace ibr
