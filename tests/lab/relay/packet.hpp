// SPDX-License-Identifier: MIT
// A datagram on the simulated wire, and the few fields of a MAD that the relay looks at.
#pragma once

#include "../standin/protocol.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <system_error>
#include <vector>

namespace lab {

using Bytes = std::vector<std::uint8_t>;
using View = std::span<const std::uint8_t>;
using Gid = std::array<std::uint8_t, 16>;

constexpr std::uint32_t gsi_qpn = 1;
constexpr std::uint32_t gsi_qkey = 0x80010000;
constexpr std::uint16_t first_multicast_lid = 0xc000;
constexpr std::uint16_t permissive_lid = 0xffff;

struct Packet {
    lab_datagram header{};
    Bytes payload;
    bool oracle = false; // the test's own traffic: never counted, never disturbed
};

[[noreturn]] inline void fail(int error, const std::string& what)
{
    throw std::system_error(error, std::generic_category(), what);
}

// A big-endian field. What lies beyond the data reads as zero.
template <class T>
T load(View data, std::size_t offset)
{
    std::uint64_t value = 0;
    for (std::size_t at = offset; at < offset + sizeof(T); ++at)
        value = value << 8 | (at < data.size() ? data[at] : 0);
    return static_cast<T>(value);
}

template <class T>
void store(std::span<std::uint8_t> data, std::size_t offset, T value)
{
    for (std::size_t i = 0; i < sizeof(T); ++i)
        data[offset + i] = static_cast<std::uint8_t>(value >> 8 * (sizeof(T) - 1 - i));
}

inline Gid load_gid(View data, std::size_t offset = 0)
{
    Gid gid;
    for (std::size_t i = 0; i < gid.size(); ++i)
        gid[i] = load<std::uint8_t>(data, offset + i);
    return gid;
}

template <class T>
View bytes_of(const T& value)
{
    return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

namespace mad {

constexpr std::size_t size = 256;
constexpr std::size_t common_header_size = 24;
constexpr std::size_t sa_header_size = 56;
constexpr std::size_t method_at = 3;
constexpr std::size_t status_at = 4;
constexpr std::size_t tid_at = 8;
constexpr std::size_t rmpp_at = 24;
constexpr std::uint8_t response_bit = 0x80;

// clang-format off
inline std::uint8_t management_class(View mad) { return load<std::uint8_t>(mad, 1); }
inline std::uint8_t class_version(View mad) { return load<std::uint8_t>(mad, 2); }
inline std::uint8_t method(View mad) { return load<std::uint8_t>(mad, method_at); }
inline std::uint16_t status(View mad) { return load<std::uint16_t>(mad, status_at); }
inline std::uint64_t tid(View mad) { return load<std::uint64_t>(mad, tid_at); }
inline std::uint16_t attribute(View mad) { return load<std::uint16_t>(mad, 16); }
inline std::uint32_t modifier(View mad) { return load<std::uint32_t>(mad, 20); }
inline bool is_rmpp(View mad) { return load<std::uint8_t>(mad, rmpp_at + 2) & 1; }
// clang-format on

inline bool is_response(View mad)
{
    constexpr std::uint8_t trap_repress = 0x07;
    return method(mad) & response_bit || method(mad) == trap_repress;
}

} // namespace mad
} // namespace lab
