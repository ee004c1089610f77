// SPDX-License-Identifier: MIT
// How a source or a destination is written, for resolve-cli and on the control socket.
// control/schema.hpp has the commands.
#pragma once

#include "address.hpp"
#include "path.hpp"
#include "port_gid.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <variant>
#include <vector>

namespace ibr::control {

// One end of a path, or nothing.
using End = std::variant<std::monostate, Address, Gid, Lid>;

inline constexpr char end_syntax[] = "a name of up to 63 characters, an IP address, gid:GID or "
                                     "lid:LID (1 to 49151)";

// A GID needs its prefix because it is written like an IPv6 address.
inline std::optional<End> parse_end(std::string_view text)
{
    const std::string prefix = lower_case(text.substr(0, 4));
    if (prefix == "gid:") {
        const auto gid = parse_port_gid(text.substr(4));
        return gid ? std::optional<End>{*gid} : std::nullopt;
    }
    if (prefix == "lid:") {
        const auto lid = parse_number(text.substr(4), max_unicast_lid);
        return lid && *lid != 0 ? std::optional<End>{static_cast<Lid>(*lid)} : std::nullopt;
    }
    if (text.find('\0') != std::string_view::npos)
        return std::nullopt;
    const auto address = Address::parse(text);
    return address ? std::optional<End>{*address} : std::nullopt;
}

// A printable message for a text that parse_end() refuses.
inline std::string why_not_end(std::string_view text)
{
    if (lower_case(text.substr(0, 4)) == "gid:")
        return fmt::format("'{}' is not a port's GID: {}", printable(text),
                           why_not_port_gid(text.substr(4)));
    return fmt::format("'{}' is not {}", printable(text), end_syntax);
}

inline bool is_name(const End& end)
{
    const auto* address = std::get_if<Address>(&end);
    return address && address->is_name();
}

// Whether a destination that was not found may be a GID without its prefix.
inline bool looks_like_gid(const End& end)
{
    const auto* address = std::get_if<Address>(&end);
    return address && address->type() == Address::Type::ipv6 &&
           Gid::load(address->bytes().data()).prefix >> 56 == 0xfe;
}

} // namespace ibr::control
