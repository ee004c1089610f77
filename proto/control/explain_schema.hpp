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
        no_option, source_option, pkey_option, service_id_option,
        Option{"--no-cache", "", "Ask the SA even if the path is cached"}};
    using Result = ExplainResult;

    End destination;
    Omittable<End> source;
    Omittable<Partition> pkey;
    Omittable<ServiceId> service_id;
    Omittable<bool> no_cache;
    JSON_FIELDS(destination, source, pkey, service_id, no_cache)
};

} // namespace ibr::control
