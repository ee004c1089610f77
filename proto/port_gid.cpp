// SPDX-License-Identifier: MIT
// Tells a port's GID from GUIDs, IP addresses, hardware addresses and multicast GIDs.
#include "port_gid.hpp"

#include "address.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ibr {
namespace {

constexpr size_t guid_digits = 16;
constexpr size_t gid_digits = 32;
constexpr size_t ipoib_address_digits = 40;

// The digits of a number such as 0x0002c903, 0002:c903 or 00-02-c9-03. Other text gives none.
std::string hex_digits_of(std::string_view text)
{
    std::string digits = lower_case(text);
    if (digits.starts_with("0x")) {
        digits.erase(0, 2);
        digits.insert(0, guid_digits - std::min(digits.size(), guid_digits), '0');
    }
    std::erase_if(digits, [](char c) { return c == ':' || c == '-'; });
    return digits.find_first_not_of("0123456789abcdef") == std::string::npos ? digits : "";
}

// A GUID that is written as eight bytes, as in 00:02:c9:03:00:01:23:45, is a valid IPv6 address
// too.
std::optional<Guid> parse_guid_bytes(std::string_view text)
{
    if (std::ranges::count(text, ':') != 7)
        return std::nullopt;
    uint64_t guid = 0;
    for (int i = 0; i < 8; ++i) {
        const std::string_view group = text.substr(0, text.find(':'));
        const auto byte = group.size() <= 2 ? parse_number(group, UINT8_MAX, 16) : std::nullopt;
        if (!byte)
            return std::nullopt;
        guid = guid << 8 | *byte;
        text.remove_prefix(std::min(group.size() + 1, text.size()));
    }
    return Guid{guid};
}

// These are IPv4 addresses, plain or mapped into IPv6 as on RoCE, and the loopback address.
bool is_plainly_ip(std::string_view text)
{
    const auto gid = parse_gid(text);
    if (!gid)
        return Address::parse_ip(text).has_value();
    return gid->prefix == 0 && (text.find('.') != std::string_view::npos ||
                                raw(gid->guid) >> 32 == 0xffff || raw(gid->guid) == 1);
}

std::string advice_for(Guid guid)
{
    if (guid == Guid{})
        return "it looks like a GUID of zero, which no port has; `ibaddr` prints a node's GID";
    return fmt::format("it looks like a GUID; put the subnet prefix before it, which by default "
                       "gives {}",
                       to_string(Gid{Gid::link_local_prefix, guid}));
}

} // namespace

std::optional<Gid> parse_port_gid(std::string_view text)
{
    const auto gid = parse_gid(text);
    if (!gid || gid->guid == Guid{} || gid->is_multicast() || parse_guid_bytes(text) ||
        is_plainly_ip(text))
        return std::nullopt;
    return gid;
}

std::string why_not_port_gid(std::string_view text)
{
    constexpr char advice[] = "write the subnet prefix and the port's GUID, as `ibaddr` prints "
                              "them: fe80::2:c903:1:2345";
    if (const auto guid = parse_guid_bytes(text))
        return advice_for(*guid);
    if (is_plainly_ip(text))
        return fmt::format("it looks like an IP address; {}", advice);
    if (const auto gid = parse_gid(text))
        return fmt::format(
            "{}; {}", gid->is_multicast() ? "it is a multicast GID" : "its GUID is zero", advice);

    const std::string digits = hex_digits_of(text);
    const auto word_from_end = [&](size_t offset) {
        return parse_number(digits.substr(digits.size() - offset, guid_digits), UINT64_MAX, 16)
            .value();
    };
    if (digits.size() == guid_digits)
        return advice_for(Guid{word_from_end(guid_digits)});
    if (digits.size() == gid_digits || digits.size() == ipoib_address_digits)
        return fmt::format(
            "it looks like {}; write {}",
            digits.size() == gid_digits ? "one in another notation" : "an IPoIB hardware address",
            to_string(Gid{word_from_end(gid_digits), Guid{word_from_end(guid_digits)}}));
    return advice;
}

} // namespace ibr
