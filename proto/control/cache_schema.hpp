// SPDX-License-Identifier: MIT
// The commands that list, empty and check the cache.
#pragma once

#include "control/schema_parts.hpp"

namespace ibr::control {

// The destinations of a request that matched nothing. All is omitted if the request had none.
struct Misses {
    Omittable<std::vector<End>> unmatched;
    // Those of them that are names or IP addresses for which the daemon has no GID.
    Omittable<std::vector<End>> unknown;
    // Whether the settings allow an unknown name to be looked up with the system resolver.
    Omittable<bool> system_resolver;
    JSON_FIELDS(unmatched, unknown, system_resolver)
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
    static constexpr std::array options{port_option,
                                        no_option,
                                        no_option,
                                        Option{"-k,--pkey", "P_KEY", "Only this partition"},
                                        Option{"--paths", "", "Only paths"},
                                        Option{"--addresses", "", "Only learned addresses"}};
    using Item = std::variant<UnknownItem, PathItem, AddressItem>;
    using Result = Misses;

    Omittable<PortNames> ports;
    Omittable<End> destination;
    Omittable<Destinations> destinations;
    Omittable<Partition> pkey;
    Omittable<bool> paths; // these two are true if omitted
    Omittable<bool> addresses;
    JSON_FIELDS(ports, destination, destinations, pkey, paths, addresses)
};

// ---- flush ----

struct FlushResult {
    uint64_t paths = 0;
    uint64_t addresses = 0;
    // The number of destinations for which the fabric map no longer answers.
    Omittable<uint64_t> set_aside;
    Inline<Misses> misses;
    JSON_FIELDS(paths, addresses, set_aside, misses)
};

struct FlushCommand {
    static constexpr CommandInfo info{.name = "flush",
                                      .help = "Drop all that is cached, or a part",
                                      .access = Access::privileged};
    static constexpr std::array options{port_option, no_option, no_option};
    using Result = FlushResult;

    Omittable<PortNames> ports;
    Omittable<End> destination;
    Omittable<Destinations> destinations;
    JSON_FIELDS(ports, destination, destinations)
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

} // namespace ibr::control
