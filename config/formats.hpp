// SPDX-License-Identifier: MIT
// One reader for each format. `file` is for messages and relative paths; none of these opens it.
#pragma once

#include "config.hpp"

#include <istream>

namespace ibr::config {

// Changes the settings that the text names. True if `endpoints` is among them.
bool read_yaml(std::istream& input, std::string_view file, Config& config);

// The settings that differ from their defaults.
std::string write_yaml(const Config& config);

// Whether IP addresses in ibacm's address file count: its option support_ips_in_addr_cfg.
enum class IpAddresses : bool { ignored, used };

IpAddresses read_ibacm_options(std::istream& input, std::string_view file, Config& config,
                               Warnings& warnings);

std::vector<EndpointSetting> read_ibacm_addresses(std::istream& input, std::string_view file,
                                                  IpAddresses ip_addresses, Warnings& warnings);

std::vector<Host> read_hosts(std::istream& input, std::string_view file, Warnings& warnings);

std::vector<RouteSeed> read_routes(std::istream& input, std::string_view file,
                                   std::span<const Guid> ports, Warnings& warnings);

} // namespace ibr::config
