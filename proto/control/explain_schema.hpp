// SPDX-License-Identifier: MIT
// The `explain` command, and its result.
#pragma once

#include "control/schema_parts.hpp"

namespace ibr::control {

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

// What the SA says about a path that the daemon gave without asking it.
struct SaCheck {
    std::string state;               // same, changed, gone, unconfirmed or not_needed
    std::vector<std::string> fields; // those that differ
    std::optional<PathFields> cached;
    std::optional<PathFields> sa;
    bool repaired = false; // the daemon no longer gives the wrong path
    JSON_FIELDS(state, fields, cached, sa, repaired)
};

// For a path between two other nodes.
struct ThirdParty {
    std::string host;
    uint64_t sa_queries = 0;
    JSON_FIELDS(host, sa_queries)
};

struct ExplainResult {
    Inline<Lookup> lookup;
    std::vector<ExplainedStep> steps;
    std::optional<Diagnosis> diagnosis;
    Omittable<std::optional<LibrdmacmVerdict>> librdmacm;
    Omittable<SaCheck> check;
    Omittable<ThirdParty> from;
    JSON_FIELDS(lookup, steps, diagnosis, librdmacm, check, from)
};

struct ExplainCommand {
    static constexpr CommandInfo info{.name = "explain", .help = "Show each step of a lookup"};
    static constexpr std::array options{
        no_option,
        source_option,
        pkey_option,
        service_id_option,
        Option{"--no-cache", "", "Ask the SA even if the path is cached"},
        Option{"--no-check", "", "Do not compare a cached path with the SA's"},
        Option{"--from", "HOST", "Ask the SA for the path from another node (for root)"},
        no_option};
    using Result = ExplainResult;

    End destination;
    Omittable<End> source;
    Omittable<Partition> pkey;
    Omittable<ServiceId> service_id;
    Omittable<bool> no_cache;
    // True if omitted: the clients of release 0.1.0 and `doctor` expect no query and no repair.
    Omittable<bool> no_check;
    Omittable<End> from;
    Omittable<uint32_t> timeout_ms; // how long the client waits for the reply
    JSON_FIELDS(destination, source, pkey, service_id, no_cache, no_check, from, timeout_ms)
};

} // namespace ibr::control
