// SPDX-License-Identifier: MIT
// The adapter's side of UD queue pairs: which of them a datagram is for.
#pragma once

#include "wire.hpp"

namespace lab {

struct QueuePair {
    Port* port;
    Connection* connection;
    bool receiving = false;
    unsigned pkey_index = 0;
    std::uint32_t qkey = 0;
    std::set<std::pair<Gid, unsigned>> attachments{}; // MGID and MLID
};

class QueuePairs {
public:
    QueuePairs(Ports& ports, Wire& wire);

    std::uint32_t open(const std::string& node, Connection& connection);
    QueuePair& at(std::uint32_t qpn);
    // How many queue pairs on the port are attached to a group that it has joined.
    std::size_t listeners(const Port& port) const;

private:
    std::size_t send(std::uint32_t qpn, View input);
    void deliver(const Port& port, const Packet& packet);

    Ports& ports_;
    Wire& wire_;
    std::map<std::uint32_t, QueuePair> by_number_;
    std::uint32_t last_number_ = 0x47;
};

} // namespace lab
