// SPDX-License-Identifier: MIT
// Every command of the control socket: its request, its items and its result. The daemon and
// resolve-cli both use these structs. docs/control.md describes the protocol.
//
// A command is a struct with:
//   info      its row: its name, its help text, and who may use it
//   options   for each field of the request, in order, the argument of resolve-cli that sets it
//   Result    what ends its reply
//   Item      what may come before the result, if anything
//
// A reply's field that a released daemon lacks must be Omittable, because that daemon may still run
// after an upgrade. For the same reason a word from a fixed set is a string and not an enum: a
// later daemon may know more words.
#pragma once

#include "control/fields.hpp"

namespace ibr::control {

// Root and the daemon's user are privileged.
enum class Access : uint8_t { anyone, privileged, privileged_to_set_fields };

struct CommandInfo {
    std::string_view name;
    std::string_view help;
    Access access = Access::anyone;
    // It sends items until the client leaves, so neither end limits its time.
    bool is_endless = false;
    // Otherwise a name in its `ports` field that is no port of this node gets no_such_port.
    bool accepts_unknown_ports = false;
    // If this is set, only one may run at a time, and a second gets this message.
    std::string_view busy_message;
};

struct Option {
    const char* name = ""; // "-k,--pkey", or capitals for a positional argument
    const char* value_name = "";
    const char* help = "";
};

inline constexpr Option port_option{"-p,--port", "PORT",
                                    "Only this port, such as mlx5_0:1; repeatable"};
inline constexpr Option destination_filter_option{"DEST", "", "Only this destination"};
inline constexpr Option source_option{"-s,--source", "SOURCE", "Where the path starts"};
inline constexpr Option pkey_option{"-k,--pkey", "P_KEY", "The partition, such as 0x8001"};
inline constexpr Option service_id_option{"--service-id", "ID",
                                          "The service ID, which QoS policies can match"};

// Ends a reply in place of the result.
struct Error {
    std::string code;
    std::string message;
    JSON_FIELDS(code, message)
};

// One line of a reply. It has one of its three fields.
template <typename Result = json::Text, typename Item = json::Text>
struct ReplyLine {
    Omittable<Result> result;
    Omittable<Error> error;
    Omittable<Item> item;
    JSON_FIELDS(result, error, item)
};

struct EmptyResult {};

// An item of a type that only a later daemon knows.
struct UnknownItem {};

// The outcome of one request to the resolver.
struct Lookup {
    std::string destination;
    std::optional<std::string> port;
    std::string outcome;
    bool cached = false;
    bool stale = false;
    std::optional<double> age_seconds;
    double elapsed_seconds = 0;
    std::optional<PathFields> path;
    JSON_FIELDS(destination, port, outcome, cached, stale, age_seconds, elapsed_seconds, path)
};

// ---- status ----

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
    JSON_FIELDS(healthy, problems, version, pid, uptime_seconds, ports, skipped_ports, cache,
                clients, kernel, librdmacm, requests)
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

// ---- explain ----

struct ExplainedStep {
    std::string stage;
    std::string text;
    double at_seconds = 0;
    JSON_FIELDS(stage, text, at_seconds)
};

// What a failure most likely means, and what the administrator should check.
struct Diagnosis {
    std::string code;
    std::string message;
    std::vector<std::string> checks;
    JSON_FIELDS(code, message, checks)
};

// What a program on stock librdmacm would get for the same lookup.
struct LibrdmacmVerdict {
    std::string code; // "answered", "hidden", or the reason for leaving it to the kernel
    std::string message;
    JSON_FIELDS(code, message)
};

struct ExplainResult {
    Inline<Lookup> lookup;
    std::vector<ExplainedStep> steps;
    std::optional<Diagnosis> diagnosis;
    Omittable<std::optional<LibrdmacmVerdict>> librdmacm;
    JSON_FIELDS(lookup, steps, diagnosis, librdmacm)
};

struct ExplainCommand {
    static constexpr CommandInfo info{.name = "explain", .help = "Show each step of a lookup"};
    static constexpr std::array options{
        Option{"DEST", "", "What to resolve"}, source_option, pkey_option, service_id_option,
        Option{"--no-cache", "", "Ask the SA even if the path is cached"}};
    using Result = ExplainResult;

    End destination;
    Omittable<End> source;
    Omittable<Partition> pkey;
    Omittable<ServiceId> service_id;
    Omittable<bool> no_cache;
    JSON_FIELDS(destination, source, pkey, service_id, no_cache)
};

// ---- cache ----

struct CacheEntry {
    std::string port;
    std::string origin;
    double age_seconds = 0;
    bool expired = false;
    JSON_FIELDS(port, origin, age_seconds, expired)
};

struct PathItem {
    static constexpr std::string_view type_name = "path";
    Inline<CacheEntry> entry;
    QueryFields query;
    PathFields path;
    JSON_FIELDS(entry, query, path)
};

struct AddressItem {
    static constexpr std::string_view type_name = "address";
    Inline<CacheEntry> entry;
    std::string address;
    Pkey pkey;
    Gid gid;
    JSON_FIELDS(entry, address, pkey, gid)
};

struct CacheCommand {
    static constexpr CommandInfo info{.name = "cache", .help = "List what is cached"};
    static constexpr std::array options{
        port_option, destination_filter_option, Option{"-k,--pkey", "P_KEY", "Only this partition"},
        Option{"--paths", "", "Only paths"}, Option{"--addresses", "", "Only learned addresses"}};
    using Item = std::variant<UnknownItem, PathItem, AddressItem>;
    using Result = EmptyResult;

    Omittable<PortNames> ports;
    Omittable<End> destination;
    Omittable<Partition> pkey;
    Omittable<bool> paths; // these two are true if omitted
    Omittable<bool> addresses;
    JSON_FIELDS(ports, destination, pkey, paths, addresses)
};

// ---- monitor ----

struct StartItem {
    static constexpr std::string_view type_name = "start";
    double time = 0; // in seconds since 1970
    JSON_FIELDS(time)
};

struct RequestItem {
    static constexpr std::string_view type_name = "request";
    double time = 0;
    std::string from;
    Omittable<bool> left_to_kernel;
    Inline<Lookup> lookup;
    JSON_FIELDS(time, from, left_to_kernel, lookup)
};

struct EventItem {
    static constexpr std::string_view type_name = "event";
    double time = 0;
    std::string level;
    std::optional<std::string> port;
    std::string text;
    JSON_FIELDS(time, level, port, text)
};

struct LostItem {
    static constexpr std::string_view type_name = "lost";
    double time = 0;
    uint64_t count = 0;
    JSON_FIELDS(time, count)
};

struct MonitorCommand {
    static constexpr CommandInfo info{
        .name = "monitor", .help = "Follow requests and fabric events", .is_endless = true};
    using Item = std::variant<UnknownItem, StartItem, RequestItem, EventItem, LostItem>;
    using Result = EmptyResult;
};

// ---- metrics ----

struct MetricsResult {
    std::string text;
    JSON_FIELDS(text)
};

struct MetricsCommand {
    static constexpr CommandInfo info{.name = "metrics", .help = "Print metrics for Prometheus"};
    using Result = MetricsResult;
};

// ---- flush ----

struct FlushResult {
    uint64_t paths = 0;
    uint64_t addresses = 0;
    JSON_FIELDS(paths, addresses)
};

struct FlushCommand {
    static constexpr CommandInfo info{.name = "flush",
                                      .help = "Drop all that is cached, or a part",
                                      .access = Access::privileged};
    static constexpr std::array options{port_option, destination_filter_option};
    using Result = FlushResult;

    Omittable<PortNames> ports;
    Omittable<End> destination;
    JSON_FIELDS(ports, destination)
};

// ---- verify ----

struct ProgressItem {
    static constexpr std::string_view type_name = "progress";
    uint64_t done = 0;
    uint64_t total = 0;
    JSON_FIELDS(done, total)
};

// A cached path that the SA contradicts.
struct Difference {
    std::string port;
    std::vector<std::string> fields;
    PathFields cached;
    std::optional<PathFields> sa;
    JSON_FIELDS(port, fields, cached, sa)
};

struct ChangedItem : Difference {
    static constexpr std::string_view type_name = "changed";
};

struct GoneItem : Difference {
    static constexpr std::string_view type_name = "gone";
};

// An item of a type that only a later daemon knows is a difference if it has a cached path.
struct UnknownVerifyItem {
    Omittable<json::Text> cached;
    JSON_FIELDS(cached)
};

struct VerifyResult {
    uint64_t total = 0;
    uint64_t same = 0;
    uint64_t changed = 0;
    uint64_t gone = 0;
    uint64_t unchecked = 0;
    Counts unchecked_causes;
    JSON_FIELDS(total, same, changed, gone, unchecked, unchecked_causes)
};

struct VerifyCommand {
    // Only one runs at a time, because each holds a copy of the cache and keeps the SA busy.
    static constexpr CommandInfo info{.name = "verify",
                                      .help = "Check the cache against the SA, and repair it",
                                      .access = Access::privileged,
                                      .busy_message = "the cache is being verified already"};
    static constexpr std::array options{port_option};
    using Item = std::variant<UnknownVerifyItem, ProgressItem, ChangedItem, GoneItem>;
    using Result = VerifyResult;

    Omittable<PortNames> ports;
    JSON_FIELDS(ports)
};

// ---- reload ----

struct ReloadResult {
    bool reloaded = false;
    std::optional<std::string> problem;
    std::vector<std::string> warnings;
    JSON_FIELDS(reloaded, problem, warnings)
};

struct ReloadCommand {
    static constexpr CommandInfo info{.name = "reload",
                                      .help = "Read the settings and data files again",
                                      .access = Access::privileged};
    using Result = ReloadResult;
};

// ---- log-level ----

struct LogLevelResult {
    std::string level;
    JSON_FIELDS(level)
};

struct LogLevelCommand {
    static constexpr CommandInfo info{.name = "log-level",
                                      .help = "Show or set the log level",
                                      .access = Access::privileged_to_set_fields};
    static constexpr std::array options{Option{"LEVEL", "", "error, warning, info or debug"}};
    using Result = LogLevelResult;

    Omittable<LogLevel> level;
    JSON_FIELDS(level)
};

// Every command, in the order of `resolve-cli --help`.
using Command =
    std::variant<StatusCommand, ExplainCommand, CacheCommand, MonitorCommand, MetricsCommand,
                 FlushCommand, VerifyCommand, ReloadCommand, LogLevelCommand>;

} // namespace ibr::control
