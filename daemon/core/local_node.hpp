// SPDX-License-Identifier: MIT
// How the core and the sources speak of this node: its ports, interfaces, routes and groups.
#pragma once

#include "port_info.hpp"
#include "route_codec.hpp"

namespace ibr {

// An ID is never reused, so a late event for a port that has gone cannot reach its successor.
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

// The kernel's routing table. This is the one thing that the core calls instead of using its
// outbox. The route decides which port's cache holds the answer, and a NODELAY request must be
// answered from that cache without waiting. An implementation only reads, answers at once, and
// never calls back.
class RoutingTable {
public:
    virtual ~RoutingTable() = default;

    // The route to the destination through that interface. With interface 0 it is the route that
    // the kernel would choose, and includes the source address.
    virtual route::Route look_up(int interface, const Address& destination) = 0;
};

// Where a datagram of the multicast protocol came from.
struct PeerSender {
    Gid gid;
    Lid lid{};
    uint32_t queue_pair = 0;
};

// A multicast group whose messages an endpoint should receive.
struct Membership {
    EndpointId endpoint;
    Path group;

    bool operator==(const Membership&) const = default;
};

} // namespace ibr
