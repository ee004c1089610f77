// SPDX-License-Identifier: MIT
// What the sources tell the core about this node.
#pragma once

#include "port_info.hpp"

namespace ibr {

// Never reused, so that news of a port that has gone cannot reach its successor.
enum class PortId : uint32_t {};

struct EndpointId {
    PortId port{};
    uint16_t partition = 0;

    auto operator<=>(const EndpointId&) const = default;
};

// An IPoIB interface that has addresses.
struct Interface {
    int index = 0;
    std::string name;
    Guid port{};
    Pkey pkey;
    std::vector<Address> addresses;

    bool operator==(const Interface&) const = default;
};

// The kernel's routing table. These answer at once and never call back into the core.
class Routes {
public:
    virtual ~Routes() = default;

    virtual std::optional<Address> source_for(const Address& destination) = 0;
    // Whether ARP or neighbour discovery on this interface would reach the destination itself.
    virtual bool is_on_link(int interface, const Address& destination) = 0;
};

// Where a datagram of the multicast protocol came from.
struct PeerSender {
    Gid gid;
    Lid lid{};
    uint32_t queue_pair = 0;
};

// A group whose messages an endpoint should receive.
struct Membership {
    EndpointId endpoint;
    Path group;

    bool operator==(const Membership&) const = default;
};

} // namespace ibr
