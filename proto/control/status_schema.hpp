// SPDX-License-Identifier: MIT
// The `status` command, and its result.
#pragma once

#include "control/schema_parts.hpp"

namespace ibr::control {

struct SaStatus {
    std::string state;
    std::optional<double> latency_seconds;
    std::optional<double> silent_seconds;
    std::optional<bool> supports_qos;
    std::string notices;
    Omittable<std::string> bulk;
    uint64_t window = 0;
    uint64_t in_flight = 0;
    uint64_t queued = 0;
    uint64_t queries = 0;
    uint64_t timeouts = 0;
    uint64_t busy = 0;
    JSON_FIELDS(state, latency_seconds, silent_seconds, supports_qos, notices, bulk, window,
                in_flight, queued, queries, timeouts, busy)
};

struct GroupStatus {
    Gid mgid;
    Lid mlid{};
    Pkey pkey;
    JSON_FIELDS(mgid, mlid, pkey)
};

struct LeaseStatus {
    uint64_t generation = 0;
    double age_seconds = 0; // since the SA agreed with the map
    double remaining_seconds = 0;
    uint64_t changed_ports = 0;
    JSON_FIELDS(generation, age_seconds, remaining_seconds, changed_ports)
};

struct MapStatus {
    std::string state;
    std::optional<std::string> reason; // why it is not in use, unless it is off
    std::optional<LeaseStatus> lease;  // the last one taken, even if it has lapsed
    uint64_t hits = 0;
    uint64_t comparisons = 0;
    uint64_t mismatches = 0;
    JSON_FIELDS(state, reason, lease, hits, comparisons, mismatches)
};

struct PortStatus {
    std::string name;
    bool active = false;
    Gid gid;
    Lid lid{};
    uint8_t lmc = 0;
    Lid sm_lid{};
    double rate_gbps = 0;
    std::vector<Pkey> pkeys;
    bool verbs = false;
    std::vector<GroupStatus> multicast_groups;
    uint64_t paths = 0;
    uint64_t lookups = 0;
    SaStatus sa;
    Omittable<MapStatus> map;
    JSON_FIELDS(name, active, gid, lid, lmc, sm_lid, rate_gbps, pkeys, verbs, multicast_groups,
                paths, lookups, sa, map)
};

struct SkippedPortStatus {
    std::string name;
    std::string reason;
    std::optional<std::string> error;
    JSON_FIELDS(name, reason, error)
};

struct CacheStatus {
    uint64_t paths = 0;
    uint64_t paths_per_port_limit = 0;
    double max_age_seconds = 0;
    uint64_t addresses = 0;
    uint64_t address_lookups = 0;
    uint64_t hosts = 0;
    uint64_t shared_table = 0;
    JSON_FIELDS(paths, paths_per_port_limit, max_age_seconds, addresses, address_lookups, hosts,
                shared_table)
};

struct ClientsStatus {
    uint64_t connected = 0;
    uint64_t refused = 0;
    JSON_FIELDS(connected, refused)
};

struct KernelStatus {
    Omittable<bool> enabled;
    bool serving = false;
    uint64_t answered = 0;
    uint64_t refused = 0;
    Omittable<uint64_t> left_to_others;
    JSON_FIELDS(enabled, serving, answered, refused, left_to_others)
};

struct LibrdmacmStatus {
    bool enabled = false;
    bool strict = false;
    Counts left_to_kernel;
    JSON_FIELDS(enabled, strict, left_to_kernel)
};

struct RequestsStatus {
    uint64_t total = 0;
    uint64_t cache_hits = 0;
    uint64_t stale_answers = 0;
    uint64_t malformed = 0;
    uint64_t waiting = 0;
    uint64_t prefetches = 0;
    Counts outcomes;
    JSON_FIELDS(total, cache_hits, stale_answers, malformed, waiting, prefetches, outcomes)
};

struct SavingsStatus {
    Counts answered; // by the kind of client
    Counts saved;
    Counts sent;    // by the kind of query
    double net = 0; // all answered less all sent, which may be negative
    JSON_FIELDS(answered, saved, sent, net)
};

struct StatusResult {
    bool healthy = false;
    std::vector<std::string> problems;
    std::string version;
    unsigned pid = 0;
    double uptime_seconds = 0;
    std::vector<PortStatus> ports;
    Omittable<std::vector<SkippedPortStatus>> skipped_ports;
    CacheStatus cache;
    ClientsStatus clients;
    KernelStatus kernel;
    Omittable<LibrdmacmStatus> librdmacm;
    RequestsStatus requests;
    Omittable<SavingsStatus> savings;
    JSON_FIELDS(healthy, problems, version, pid, uptime_seconds, ports, skipped_ports, cache,
                clients, kernel, librdmacm, requests, savings)
};

struct StatusCommand {
    // A port that is named and missing makes the node unhealthy, and is no mistake of the user's.
    static constexpr CommandInfo info{
        .name = "status", .help = "Check the ports and their SA", .accepts_unknown_ports = true};
    static constexpr std::array options{port_option};
    using Result = StatusResult;

    Omittable<PortNames> ports;
    JSON_FIELDS(ports)
};

} // namespace ibr::control
