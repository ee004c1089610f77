// SPDX-License-Identifier: MIT
// A subnet and what its SA would say about it, as a plain value. We are node 0.
#pragma once

#include "resolver.hpp"

namespace ibr::scenario {

using namespace std::chrono_literals;

inline constexpr PortId our_port{1};
inline constexpr Pkey default_pkey{0xffff};
inline constexpr Pkey limited_default_pkey{0x7fff};
inline constexpr Pkey storage_pkey{0x8001};
inline constexpr uint64_t other_subnet = 0xfec0ULL << 48;
inline constexpr Time start_time{1000h};

Gid gid_of(size_t node);
Gid alias_of(size_t node);
Request path_to(size_t node);

struct Subnet {
    struct Node {
        Lid lid{};
        bool present = true;
        uint8_t mtu = 5;
        bool in_storage = true;
        bool is_full_member = true; // of the storage partition

        bool operator==(const Node&) const = default;
    };

    explicit Subnet(size_t size, uint8_t lid_mask_bits = 0);

    // Gives the node a LID that no other has now.
    void move(size_t node);

    [[nodiscard]] PortInfo port_info() const;
    [[nodiscard]] std::optional<Path> path(const PathQuery& query) const;
    [[nodiscard]] sa::Reply answer(const SaSend& send) const;

    std::vector<Node> nodes; // the last is also the router to other subnets
    uint8_t lmc = 0;
    bool active = true;
    Lid sm_lid{1};
    Lid highest_lid{};

    bool prefers_storage = false;   // for a query without a P_Key, as OpenSM does
    Pkey first_pkey = default_pkey; // our port's; the others are always full members
    bool qos = false;
    uint8_t default_sl = 0;
    uint8_t lifetime = 18;
    std::map<uint64_t, uint8_t> sl_by_service;
    std::map<uint16_t, uint8_t> sl_by_class;

    std::set<size_t> refused; // by the index of sa::Query's alternative
    size_t bulk_row_limit = SIZE_MAX;

private:
    [[nodiscard]] std::optional<size_t> destination(const PathQuery& query) const;
    [[nodiscard]] uint8_t service_level(const PathQuery& query) const;
};

template <typename Kind>
size_t kind_index()
{
    return sa::Query{Kind{}}.index();
}

// IPoIB on interface 7 has 10.0.0.0/16 on its link, and 10.1.0.0/16 behind a gateway. Everything
// else goes by Ethernet.
struct FakeRoutes : RoutingTable {
    static constexpr int interface = 7;
    static constexpr int ethernet = 2;
    static constexpr uint32_t main_table = 254;

    route::Route look_up(int index, const Address& destination) override;

    std::set<Address> by_ethernet; // each has a route of its own
    size_t lookups = 0;
};

// 10.0.x.y on the link, or else 10.1.x.y.
Address ip_of(size_t node, bool on_link = true);

} // namespace ibr::scenario
