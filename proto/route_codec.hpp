// SPDX-License-Identifier: MIT
// What rtnetlink says about IPoIB: links, their addresses, neighbours and routes.
#pragma once

#include "address.hpp"
#include "bytes.hpp"
#include "identifiers.hpp"

#include <variant>

namespace ibr::route {

// An IPoIB interface, or a bond of them, which has the hardware address of its active slave.
struct Link {
    int index = 0;
    std::string name;
    Guid port{};
    Pkey pkey;
    bool removed = false;
};

struct LocalAddress {
    int interface = 0;
    Address address;
    uint8_t prefix_length = 0;
    bool removed = false; // or not yet usable
};

struct Neighbour {
    enum class State : uint8_t {
        unresolved,  // or being resolved
        failed,      // its owner did not answer
        removed,     // usually to make room, which says nothing about the address's owner
        unconfirmed, // the kernel has a GID, but has not heard from its owner lately
        confirmed,   // or static
    };

    int interface = 0;
    Address address;
    State state = State::unresolved;
    Gid gid;
    uint32_t queue_pair = 0;            // new whenever the owner's IPoIB interface is made anew
    uint32_t ticks_since_confirmed = 0; // in units of _SC_CLK_TCK

    [[nodiscard]] bool has_gid() const { return state >= State::unconfirmed; }
};

// A range of IP addresses.
struct Prefix {
    Address network;
    uint8_t length = 0;

    [[nodiscard]] bool overlaps(const Prefix& other) const;
    [[nodiscard]] bool is_one_address() const { return length == network.bytes().size() * 8; }
    [[nodiscard]] bool is_link_local() const { return length >= 10 && network.is_link_local(); }
    bool operator==(const Prefix&) const = default;
};

inline constexpr uint32_t any_table = 0;

// The answer to a query, or a route that has changed. A rule that has changed is given as a route
// in any table, for the destinations that the rule covers.
struct Route {
    std::optional<Prefix> prefix; // empty if the destinations are unknown
    uint32_t table = any_table;
    int interface = 0; // 0 if the route has none, or several
    bool is_on_link = false;
    std::optional<Address> source;

    bool operator==(const Route&) const = default;
};

// The end of a dump, or the failure of a request.
struct End {
    int error = 0;
};

struct Message {
    uint32_t sequence = 0;
    bool dump_interrupted = false; // the table changed during the dump, which may lack entries
    std::variant<std::monostate, Link, LocalAddress, Neighbour, Route, End> body;
};

// The datagram must be 4-byte aligned.
std::vector<Message> decode(ByteView datagram);

enum class Dump : uint8_t { links, addresses, neighbours };

Bytes encode_dump(Dump kind, uint32_t sequence);
// Asks for the entry of the routing table that leads to the destination through this interface.
// Interface 0 stands for any.
Bytes encode_route_query(int interface, const Address& destination, uint32_t sequence);
// Asks which source address the kernel would choose for the destination.
Bytes encode_source_query(const Address& destination, uint32_t sequence);
// Makes the kernel check an existing entry now, not after its usual five seconds.
Bytes encode_probe(int interface, const Address& neighbour, uint32_t sequence);

} // namespace ibr::route
