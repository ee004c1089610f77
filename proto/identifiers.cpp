// SPDX-License-Identifier: MIT
// Converts InfiniBand's identifiers from and to bytes and text.
#include "identifiers.hpp"

#include "address.hpp"

#include <fmt/format.h>

#include <cstring>
#include <endian.h>

namespace ibr {

Gid Gid::load(const void* bytes)
{
    uint64_t halves[2];
    std::memcpy(halves, bytes, sizeof(halves));
    return {be64toh(halves[0]), Guid{be64toh(halves[1])}};
}

void Gid::store(void* bytes) const
{
    const uint64_t halves[2] = {htobe64(prefix), htobe64(raw(guid))};
    std::memcpy(bytes, halves, sizeof(halves));
}

std::optional<Gid> parse_gid(std::string_view text)
{
    const auto address = Address::parse_ip(text);
    if (!address || address->type() != Address::Type::ipv6)
        return std::nullopt;
    return Gid::load(address->bytes().data());
}

std::string to_string(const Gid& gid)
{
    uint8_t bytes[16];
    gid.store(bytes);
    return to_string(Address::ipv6(bytes));
}

std::string to_string(Guid guid)
{
    return fmt::format("{:#018x}", raw(guid));
}

std::string to_string(Pkey pkey)
{
    return fmt::format("{:#06x}", pkey.value);
}

} // namespace ibr
