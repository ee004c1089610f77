// SPDX-License-Identifier: MIT
// Defaults, ibacm's files, the YAML file and flags, in rising precedence, as one validated value.
#pragma once

#include "log_level.hpp"
#include "port_patterns.hpp"
#include "site.hpp"

#include <stdexcept>

namespace ibr::config {

inline constexpr char default_yaml_file[] = "/etc/rdma/ibresolved.yaml";
inline constexpr char default_options_file[] = "/etc/rdma/ibacm_opts.cfg";
inline constexpr char default_address_file[] = "/etc/rdma/ibacm_addr.cfg";

struct Server {
    std::string runtime_dir = acm::default_runtime_dir;
    bool tcp = true;
    std::string listen = "127.0.0.1";
    uint16_t port = acm::default_port;
    bool librdmacm = true; // whether to publish the two paths that librdmacm looks for
    unsigned max_clients = 16'384;
    std::string pid_file;

    bool operator==(const Server&) const = default;
};

struct Config {
    Server server;
    Policy policy;
    PortPatterns excluded_ports;
    std::vector<EndpointSetting> endpoints;
    std::string hosts_file;
    std::string route_file;
    bool kernel = true;
    bool shared_table = true;
    LogLevel log_level = LogLevel::info;
    std::string log_file; // empty: the journal or stderr

    bool operator==(const Config&) const = default;
};

// What the command line says. An empty path means the default file, which need not exist.
struct Flags {
    std::string yaml_file;
    std::string options_file;
    std::string address_file;
    std::optional<std::string> runtime_dir;
    std::optional<uint16_t> port;
    std::optional<LogLevel> log_level;
};

// Its message names the file, the line and what is allowed, and is safe to print.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// Complete sentences with file and line, safe to print, and bounded in number.
using Warnings = std::vector<std::string>;

// These four block, throw Error, and may run on any thread.
Config load(const Flags& flags, Warnings& warnings);

// The YAML that says what ibacm's files say. Only the two flags that name those files count.
std::string migrate(const Flags& flags, Warnings& warnings);

// Sorted by address and then partition, with no two entries for the same pair.
std::vector<Host> load_hosts(const std::string& file, Warnings& warnings);

struct RouteDump {
    Duration age{}; // since the file was last written
    std::vector<RouteSeed> seeds;
};

// Streams the file and keeps the rows of the given ports alone.
RouteDump load_routes(const std::string& file, std::span<const Guid> ports, Warnings& warnings);

} // namespace ibr::config
