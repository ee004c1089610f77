// SPDX-License-Identifier: MIT
// Declares one reader for each file format. A reader does not open `file`: it uses the name in
// messages and to resolve relative paths.
#pragma once

#include "config.hpp"

#include <istream>

namespace ibr::config {

// Changes the settings that the text names. Returns true if `endpoints` is among them.
bool read_yaml(std::istream& input, std::string_view file, Config& config);

// Writes only the settings that differ from their defaults.
std::string write_yaml(const Config& config);

// Whether IP addresses in ibacm's address file are used. Its option support_ips_in_addr_cfg
// decides.
enum class IpAddresses : bool { ignored, used };

IpAddresses read_ibacm_options(std::istream& input, std::string_view file, Config& config,
                               Warnings& warnings);

std::vector<EndpointSetting> read_ibacm_addresses(std::istream& input, std::string_view file,
                                                  IpAddresses ip_addresses, Warnings& warnings);

std::vector<Host> read_hosts(std::istream& input, std::string_view file, Warnings& warnings);

std::vector<RouteSeed> read_routes(std::istream& input, std::string_view file,
                                   std::span<const Guid> ports, Warnings& warnings);

} // namespace ibr::config
