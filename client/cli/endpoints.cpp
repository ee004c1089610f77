// SPDX-License-Identifier: MIT
// The commands `endpoints` and `stats`.
#include "formatting.hpp"
#include "library.hpp"

namespace ibr::cli {
namespace {

// What these commands print with --json.

struct EndpointsReport {
    std::vector<EndpointInfo> endpoints;
    JSON_FIELDS(endpoints)
};

struct EndpointCounters {
    json::Inline<EndpointName> name;
    Counters counters;
    JSON_FIELDS(name, counters)
};

struct StatsReport {
    Counters counters;
    std::vector<EndpointCounters> endpoints;
    JSON_FIELDS(counters, endpoints)
};

} // namespace

Exit endpoints(const Options& options)
{
    const EndpointsReport report{Library(options).endpoints()};
    TextTable table("rlrlll");
    table.add_heading({"#", "DEVICE", "PORT", "P_KEY", "PROVIDER", "ADDRESSES"});
    for (const auto& [name, provider, addresses] : report.endpoints)
        table.add({field_text(name.index), to_string(name.device_guid),
                   field_text(name.port_number), to_string(name.pkey), provider,
                   join(addresses, " ")});
    if (options.json)
        print_json(report);
    else
        print(report.endpoints.empty() ? "No port is active.\n" : table.render());
    return Exit::success;
}

Exit stats(const Options& options)
{
    Library library(options);
    StatsReport report{.counters = library.counters(0)};
    for (const EndpointInfo& endpoint : library.endpoints())
        report.endpoints.push_back({endpoint.name, library.counters(endpoint.name.index)});
    if (options.json) {
        print_json(report);
        return Exit::success;
    }

    // Each counter has a row, and each endpoint a column.
    std::vector<Cell> heading{{"COUNTER", Style::bold}, {"TOTAL", Style::bold}};
    std::vector<std::vector<Cell>> rows;
    for (const auto& [name, total] : field_texts(report.counters))
        rows.push_back({name, total});
    for (const auto& [name, counters] : report.endpoints) {
        heading.emplace_back(fmt::format("#{} {}", name.index, to_string(name.pkey)), Style::bold);
        const FieldTexts column = field_texts(counters);
        for (size_t i = 0; i < rows.size(); ++i)
            rows[i].emplace_back(column[i].second);
    }
    TextTable table("l" + std::string(report.endpoints.size() + 1, 'r'));
    table.add(heading);
    for (const std::vector<Cell>& row : rows)
        table.add(row);
    print(table.render());
    return Exit::success;
}

} // namespace ibr::cli
