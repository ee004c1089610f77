// SPDX-License-Identifier: MIT
// Parses an endpoint's address, device, port and P_Key, which every file spells in the same way.
#pragma once

#include "site.hpp"

namespace ibr::config {

inline constexpr size_t max_endpoint_addresses = 1024;

inline constexpr char allowed_address[] =
    "an IPv4 address, an IPv6 address or a host name of up to 63 characters";
inline constexpr char allowed_device[] = "a device name such as mlx5_0";
inline constexpr char allowed_port[] = "a port number from 1 to 254";
inline constexpr char allowed_pkey[] = "a P_Key in hexadecimal such as 0x8001, or default";

// Stricter than Address::parse(), which would take a mistyped IP address for a name.
std::optional<Address> parse_address(std::string_view text);
std::optional<std::string> parse_device(std::string_view text);
std::optional<uint8_t> parse_port(std::string_view text);
// "default" gives zero.
std::optional<Pkey> parse_pkey(std::string_view text);

// If the list already has this device, port and partition, only the addresses are added to it.
void add_endpoint(std::vector<EndpointSetting>& endpoints, const EndpointSetting& added);

} // namespace ibr::config
