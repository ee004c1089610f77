// SPDX-License-Identifier: MIT
// What resolve-cli and the daemon's control socket agree on. docs/control.md has the protocol.
#pragma once

#include "address.hpp"
#include "path.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <variant>
#include <vector>

namespace ibr::control {

inline constexpr unsigned version = 1;
inline constexpr size_t max_request_size = 4'096;

// One end of a path, or nothing.
using End = std::variant<std::monostate, Address, Gid, Lid>;

inline constexpr char end_syntax[] = "a name of up to 63 characters, an IP address, gid:GID or "
                                     "lid:LID (1 to 49151)";

// A GID needs its prefix because it is written like an IPv6 address.
inline std::optional<End> parse_end(std::string_view text)
{
    const std::string prefix = lower_case(text.substr(0, 4));
    if (prefix == "gid:") {
        const auto gid = parse_gid(text.substr(4));
        return gid && *gid ? std::optional<End>{*gid} : std::nullopt;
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

// Whether a destination that was not found may be a GID without its prefix.
inline bool looks_like_gid(const End& end)
{
    const auto* address = std::get_if<Address>(&end);
    return address && address->type() == Address::Type::ipv6 &&
           Gid::load(address->bytes().data()).prefix >> 56 == 0xfe;
}

// A template so that this header need not include the JSON library.
template <typename Json>
Json path_json(const Path& path)
{
    Json json;
    json["sgid"] = to_string(path.sgid);
    json["dgid"] = to_string(path.dgid);
    json["slid"] = raw(path.slid);
    json["dlid"] = raw(path.dlid);
    json["pkey"] = to_string(path.pkey);
    json["sl"] = path.sl;
    json["mtu_bytes"] = mtu_bytes(path.mtu);
    json["rate_gbps"] = rate_mbps(path.rate) / 1000.0;
    json["packet_lifetime"] = code_of(path.lifetime);
    json["service_id"] = fmt::format("{:#018x}", path.service_id);
    json["qos_class"] = path.qos_class;
    json["traffic_class"] = path.traffic_class;
    json["flow_label"] = uint32_t{path.flow_label};
    json["hop_limit"] = uint32_t{path.hop_limit};
    json["reversible"] = path.reversible;
    return json;
}

// The fields, by their names in JSON, that make two records different routes. Selectors and the
// service ID do not: they only echo the query.
inline std::vector<std::string> differences(const Path& one, const Path& other)
{
    std::vector<std::string> names;
    const auto compare = [&](const char* name, auto first, auto second) {
        if (first != second)
            names.emplace_back(name);
    };
    compare("sgid", one.sgid, other.sgid);
    compare("dgid", one.dgid, other.dgid);
    compare("slid", one.slid, other.slid);
    compare("dlid", one.dlid, other.dlid);
    compare("pkey", one.pkey, other.pkey);
    compare("sl", one.sl, other.sl);
    compare("mtu_bytes", code_of(one.mtu), code_of(other.mtu));
    compare("rate_gbps", code_of(one.rate), code_of(other.rate));
    compare("packet_lifetime", code_of(one.lifetime), code_of(other.lifetime));
    compare("qos_class", one.qos_class, other.qos_class);
    compare("traffic_class", one.traffic_class, other.traffic_class);
    compare("flow_label", one.flow_label, other.flow_label);
    compare("hop_limit", one.hop_limit, other.hop_limit);
    compare("reversible", one.reversible, other.reversible);
    return names;
}

} // namespace ibr::control
