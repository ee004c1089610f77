// SPDX-License-Identifier: MIT
// Loads the configuration as one validated value. ibacm's files override the defaults, the YAML
// file overrides those, and flags override everything.
#pragma once

#include "fabric/lease.hpp"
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

// The fabric map is in use only if there is a public key. Only the fetcher reads the URLs.
struct MapSettings {
    std::vector<std::string> urls;
    std::vector<fabric::PublicKey> public_keys;
    std::string folder = "/run/ibresolved-map";
    Duration interval = std::chrono::seconds(3);

    bool operator==(const MapSettings&) const = default;
};

struct Config {
    Server server;
    Policy policy;
    PortPatterns excluded_ports;
    std::vector<EndpointSetting> endpoints;
    std::string hosts_file;
    std::string route_file;
    MapSettings map;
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

// Each warning names its file and line, and is safe to print. A file gives at most 21.
using Warnings = std::vector<std::string>;

// A duration as the settings spell it, such as 30s, and what to tell a user who got it wrong.
std::optional<Duration> parse_duration(std::string_view text, Duration min, Duration max);
std::string duration_syntax(Duration min, Duration max);

// The four functions below may block on a file, throw Error, and may run on any thread.
Config load(const Flags& flags, Warnings& warnings);

// Translates ibacm's files to YAML. Of the flags, it uses only the two that name those files.
std::string migrate(const Flags& flags, Warnings& warnings);

// The hosts are sorted by address and then by partition. No two have the same of both.
std::vector<Host> load_hosts(const std::string& file, Warnings& warnings);

struct RouteDump {
    Duration age{}; // since the file was last written
    std::vector<RouteSeed> seeds;
};

// Reads the file in one pass, and keeps only the rows of the given ports.
RouteDump load_routes(const std::string& file, std::span<const Guid> ports, Warnings& warnings);

} // namespace ibr::config
