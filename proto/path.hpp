// SPDX-License-Identifier: MIT
// Path records and path queries, and the codes for MTUs and rates.
#pragma once

#include "identifiers.hpp"

#include <infiniband/sa.h>

namespace ibr {

// MTU, rate and packet lifetime are one byte each: a two-bit selector above a six-bit code.
enum class Selector : uint8_t { greater_than, less_than, exactly, best };

constexpr uint8_t with_selector(Selector selector, uint8_t code)
{
    return static_cast<uint8_t>(static_cast<uint8_t>(selector) << 6 | (code & 0x3f));
}

constexpr uint8_t code_of(uint8_t field)
{
    return field & 0x3f;
}

// These ignore a selector, and give 0 for what InfiniBand does not define.
unsigned mtu_bytes(uint8_t field);
uint8_t mtu_code(unsigned bytes);
unsigned rate_mbps(uint8_t field);
uint8_t rate_code(unsigned mbps);

// A PathRecord in host order. In a request, a zero field leaves the choice to the SA.
struct Path {
    Gid dgid; // first, so that paths sort by destination
    Gid sgid;
    uint64_t service_id = 0;
    Lid dlid{};
    Lid slid{};
    uint32_t flow_label = 0;
    uint8_t hop_limit = 0;
    uint8_t traffic_class = 0;
    bool reversible = false;
    Pkey pkey;
    uint16_t qos_class = 0;
    uint8_t sl = 0;
    uint8_t mtu = 0;
    uint8_t rate = 0;
    uint8_t lifetime = 0;
    uint8_t preference = 0;

    static Path from_wire(const ibv_path_record& record);
    [[nodiscard]] ibv_path_record to_wire() const;
    // The IBV_PATH_FLAG bits that say what this path is good for.
    [[nodiscard]] uint32_t usage_flags() const;

    // Whether it leaves the subnet or goes by floating LIDs. For such a path, another resolver may
    // give the kernel more than this one record. For a query, only the GIDs can show this.
    [[nodiscard]] bool is_routed() const;

    bool operator==(const Path&) const = default;
    std::strong_ordering operator<=>(const Path&) const = default;
};

// What is asked of the SA. It is also the key under which the answer is cached.
struct PathQuery : Path {
    bool has_qos_class = false; // the kernel can ask for class 0, which a QoS policy may name

    // Whether it names nothing but the two ends and the partition.
    [[nodiscard]] bool is_plain() const;
    // Whether the path has every value that this query names.
    [[nodiscard]] bool is_met_by(const Path& path) const;

    bool operator==(const PathQuery&) const = default;
    std::strong_ordering operator<=>(const PathQuery&) const = default;
};

// One line for people.
std::string to_string(const Path& path);

} // namespace ibr
