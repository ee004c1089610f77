// SPDX-License-Identifier: MIT
// What `query` finds out about one destination, and its two forms other than JSON.
#pragma once

#include "addrinfo.hpp"
#include "local_ports.hpp"

namespace ibr::cli {

struct Timing {
    bool cached = false;
    std::optional<double> socket_seconds;
    std::optional<double> table_seconds;
    JSON_FIELDS(cached, socket_seconds, table_seconds)
};

struct Verification {
    bool matches = false;
    std::optional<Problem> error;
    std::vector<std::string> fields; // those that differ
    std::optional<control::PathFields> sa;
    double elapsed_seconds = 0;
    JSON_FIELDS(matches, error, fields, sa, elapsed_seconds)
};

struct QueryResult {
    std::string destination;
    std::optional<Problem> error;
    std::optional<std::string> source;
    json::Inline<LocalEnd> local;
    std::optional<control::PathFields> path;
    std::optional<std::string> record;
    bool from_table = false;
    double elapsed_seconds = 0;
    json::Omittable<Timing> timing;
    json::Omittable<AddrInfo> addrinfo;
    json::Omittable<Verification> verify;
    JSON_FIELDS(destination, error, source, local, path, record, from_table, elapsed_seconds,
                timing, addrinfo, verify)
};

// Prints the result for people.
void show(const QueryResult& result);

// Throws Failure unless --field can print a field of this name.
void check_field_name(const std::string& name);
bool is_local_field(const std::string& name);
// Returns the field's bare value. If there is none to rely on, it says why on standard error.
std::optional<std::string> field_of(const QueryResult& result, const std::string& name);

} // namespace ibr::cli
