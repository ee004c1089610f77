// SPDX-License-Identifier: MIT
// Byte buffers, and copying wire structures out of them and into them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

namespace ibr {

using Bytes = std::vector<uint8_t>;
using ByteView = std::span<const uint8_t>;

// Copies out the structure at an offset, which need not be aligned. Bytes past the end read as
// zero.
template <typename Wire>
Wire read_wire(ByteView bytes, size_t offset = 0)
{
    static_assert(std::is_trivially_copyable_v<Wire>);
    Wire wire{};
    // A copy of a constant size is the usual case, and compiles to a few instructions.
    if (offset <= bytes.size() && sizeof(wire) <= bytes.size() - offset)
        std::memcpy(&wire, bytes.data() + offset, sizeof(wire));
    else if (offset < bytes.size())
        std::memcpy(&wire, bytes.data() + offset, bytes.size() - offset);
    return wire;
}

template <typename Wire>
void append_wire(Bytes& bytes, const Wire& wire)
{
    static_assert(std::is_trivially_copyable_v<Wire>);
    const size_t end = bytes.size();
    bytes.resize(end + sizeof(wire));
    std::memcpy(bytes.data() + end, &wire, sizeof(wire));
}

// Combines lambdas into one visitor for std::visit.
template <typename... Handlers>
struct Overloaded : Handlers... {
    using Handlers::operator()...;
};
template <typename... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

} // namespace ibr
