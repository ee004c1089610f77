// SPDX-License-Identifier: MIT
// What the sources tell the core about this node.
#pragma once

#include "snapshot.hpp"

namespace ibr {

// Never reused, so that news of a port that has gone cannot reach its successor.
enum class PortId : uint32_t {};

struct PortInfo {
    std::string device;
    uint8_t number = 1;
    uint8_t device_port_count = 1;
    Guid device_guid{};

    bool active = false;
    Lid lid{};
    uint8_t lmc = 0;
    Lid sm_lid{};
    uint8_t sm_sl = 0;
    std::vector<Gid> gids;   // the port's own, then its aliases
    std::vector<Pkey> pkeys; // the whole table, unused entries too
    uint8_t rate = 0;        // a code
    uint8_t mtu = 0;         // a code; 0 without verbs
    uint8_t subnet_timeout = 0;
    bool needs_grh = false; // as virtual functions may; then only the SA knows a path's hop limit

    bool has_verbs = false;   // without them there are no events and no multicast
    bool has_reports = false; // whether the SA's notices can reach us

    [[nodiscard]] std::string name() const;
    [[nodiscard]] Gid gid() const { return gids.empty() ? Gid{} : gids.front(); }
    [[nodiscard]] std::optional<Gid> find_gid(Guid guid) const;
    [[nodiscard]] bool owns(Lid other) const { return raw(other) >> lmc == raw(lid) >> lmc; }
    // The table's entry for the partition: this very P_Key if it is there, else the other kind
    // of membership.
    [[nodiscard]] std::optional<Pkey> find_pkey(Pkey wanted) const;
    [[nodiscard]] Snapshot::Identity identity() const;

    bool operator==(const PortInfo&) const = default;
};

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
