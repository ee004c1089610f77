// SPDX-License-Identifier: MIT
// InfiniBand's identifiers: GUIDs, LIDs, GIDs and P_Keys. All values are in host order.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ibr {

enum class Guid : uint64_t {};
enum class Lid : uint16_t {};

inline constexpr uint16_t max_unicast_lid = 0xbfff;

constexpr uint16_t raw(Lid lid)
{
    return static_cast<uint16_t>(lid);
}

constexpr uint64_t raw(Guid guid)
{
    return static_cast<uint64_t>(guid);
}

constexpr bool is_unicast(Lid lid)
{
    return raw(lid) != 0 && raw(lid) <= max_unicast_lid;
}

struct Gid {
    static constexpr uint64_t link_local_prefix = 0xfe80ULL << 48;

    uint64_t prefix = 0;
    Guid guid{};

    // These convert from and to the 16 bytes of a GID on the wire.
    static Gid load(const void* bytes);
    void store(void* bytes) const;

    explicit operator bool() const { return *this != Gid{}; }
    [[nodiscard]] bool is_multicast() const { return prefix >> 56 == 0xff; }
    // NVIDIA's routed fabrics keep the "floating LID" of a port's leaf switch in its prefix.
    [[nodiscard]] uint16_t floating_lid() const { return static_cast<uint16_t>(prefix >> 16); }
    [[nodiscard]] uint64_t subnet() const { return prefix & ~uint64_t{0xffff'0000}; }
    bool operator==(const Gid&) const = default;
    std::strong_ordering operator<=>(const Gid&) const = default;
};

struct Pkey {
    static constexpr uint16_t full_member = 0x8000;

    uint16_t value = 0;

    // The P_Key without its membership bit. Two P_Keys match if their partitions are equal.
    [[nodiscard]] constexpr uint16_t partition() const { return value & (full_member - 1); }
    [[nodiscard]] constexpr bool is_full_member() const { return (value & full_member) != 0; }
    [[nodiscard]] constexpr Pkey as_full_member() const
    {
        return {static_cast<uint16_t>(value | full_member)};
    }
    explicit constexpr operator bool() const { return partition() != 0; }
    auto operator<=>(const Pkey&) const = default;
};

std::optional<Gid> parse_gid(std::string_view text);

std::string to_string(const Gid& gid);
std::string to_string(Guid guid);
std::string to_string(Pkey pkey);

} // namespace ibr
