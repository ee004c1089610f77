// SPDX-License-Identifier: MIT
// The commands `endpoints` and `stats`.
#include "formatting.hpp"
#include "library.hpp"
#include "local_ports.hpp"

namespace ibr::cli {
namespace {

// What these commands print with --json.

struct ListedEndpoint {
    json::Inline<EndpointInfo> info;
    json::Inline<EndpointDevice> local;
    JSON_FIELDS(info, local)
};

struct EndpointsReport {
    std::vector<ListedEndpoint> endpoints;
    JSON_FIELDS(endpoints)
};

struct EndpointCounters {
    json::Inline<EndpointName> name;
    json::Inline<EndpointDevice> local;
    Counters counters;
    JSON_FIELDS(name, local, counters)
};

struct StatsReport {
    Counters counters;
    std::vector<EndpointCounters> endpoints;
    JSON_FIELDS(counters, endpoints)
};

EndpointDevice device_of(const EndpointName& name)
{
    return device_of_endpoint(name.device_guid, name.port_number, name.pkey);
}

std::string interfaces_text(const EndpointDevice& local)
{
    return local.interfaces ? join(*local.interfaces, ",") : "";
}

// Each endpoint's name takes up to three lines, so that the columns of eight rails fit a terminal.
void add_endpoint_headings(TextTable& table, const std::vector<EndpointCounters>& endpoints)
{
    std::vector<Cell> ports{"", ""};
    std::vector<Cell> interfaces{"", ""};
    std::vector<Cell> numbers{{"COUNTER", Style::bold}, {"TOTAL", Style::bold}};
    for (const auto& [name, local, counters] : endpoints) {
        ports.emplace_back(
            local.device ? fmt::format("{}:{}", *local.device, name.port_number) : "", Style::bold);
        interfaces.emplace_back(interfaces_text(local), Style::bold);
        numbers.emplace_back(fmt::format("#{} {}", name.index, to_string(name.pkey)), Style::bold);
    }
    for (const std::vector<Cell>& row : {ports, interfaces, numbers})
        if (!std::ranges::all_of(row, [](const Cell& cell) { return cell.text.empty(); }))
            table.add(row);
}

} // namespace

Exit endpoints(const Options& options)
{
    EndpointsReport report;
    for (const EndpointInfo& endpoint : Library(options).endpoints())
        report.endpoints.push_back({{endpoint}, {device_of(endpoint.name)}});
    TextTable table("rlrllll");
    table.add_heading({"#", "DEVICE", "PORT", "P_KEY", "INTERFACES", "PROVIDER", "ADDRESSES"});
    for (const auto& [info, local] : report.endpoints) {
        const EndpointName& name = info.name;
        const std::string interfaces = interfaces_text(local);
        table.add({field_text(name.index), local.device.value_or(to_string(name.device_guid)),
                   field_text(name.port_number), to_string(name.pkey),
                   interfaces.empty() ? "-" : interfaces, info.provider,
                   join(info.addresses, " ")});
    }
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
        report.endpoints.push_back(
            {endpoint.name, {device_of(endpoint.name)}, library.counters(endpoint.name.index)});
    if (options.json) {
        print_json(report);
        return Exit::success;
    }

    // Each counter has a row, and each endpoint a column.
    std::vector<std::vector<Cell>> rows;
    for (const auto& [name, total] : field_texts(report.counters))
        rows.push_back({name, total});
    for (const auto& [name, local, counters] : report.endpoints) {
        const FieldTexts column = field_texts(counters);
        for (size_t i = 0; i < rows.size(); ++i)
            rows[i].emplace_back(column[i].second);
    }
    TextTable table("l" + std::string(report.endpoints.size() + 1, 'r'));
    add_endpoint_headings(table, report.endpoints);
    for (const std::vector<Cell>& row : rows)
        table.add(row);
    print(table.render());
    return Exit::success;
}

} // namespace ibr::cli
