// SPDX-License-Identifier: MIT
// The commands `endpoints`, `stats`, `warm` and `migrate`.
#include "config.hpp"
#include "files.hpp"
#include "formatting.hpp"
#include "hostlist.hpp"
#include "input_file.hpp"
#include "library.hpp"

#include <unistd.h>

#include <fstream>
#include <iostream>
#include <map>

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

struct FailedHosts {
    json::Inline<Problem> problem;
    std::vector<std::string> hosts;
    JSON_FIELDS(problem, hosts)
};

struct WarmReport {
    size_t total = 0;
    size_t resolved = 0;
    size_t failed = 0;
    double elapsed_seconds = 0;
    std::vector<FailedHosts> failures;
    JSON_FIELDS(total, resolved, failed, elapsed_seconds, failures)
};

struct HostsReport {
    std::vector<std::string> hosts;
    JSON_FIELDS(hosts)
};

struct MigrateReport {
    std::string yaml;
    std::vector<std::string> warnings;
    JSON_FIELDS(yaml, warnings)
};

void read_hosts(HostList& list, const std::string& file)
{
    if (file == "-") {
        list.read(std::cin, "standard input");
        return;
    }
    std::ifstream input(file, std::ios::binary);
    if (!input)
        throw Failure(
            Exit::usage, "bad_host_list",
            fmt::format("cannot read {}: {}", file, std::generic_category().message(errno)));
    list.read(input, file);
}

void gather_hosts(HostList& list, const Options& options)
{
    for (const std::string& argument : options.destinations) {
        if (argument == "-")
            read_hosts(list, argument);
        else
            list.add(argument);
    }
    for (const std::string& file : options.files)
        read_hosts(list, file);
    if (options.destinations.empty() && options.files.empty() && isatty(STDIN_FILENO) == 0)
        read_hosts(list, "-");
    if (list.hosts().empty())
        throw Failure(Exit::usage, "bad_host_list",
                      "no hosts; give a list such as 'node[01-16]', --file, or standard input");
}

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

Exit warm(const Options& options)
{
    HostList list;
    gather_hosts(list, options);
    const auto& hosts = list.hosts();
    if (options.dry_run) {
        if (options.json)
            print_json(HostsReport{{hosts.begin(), hosts.end()}});
        else
            for (const std::string& host : hosts)
                print_line(host);
        return Exit::success;
    }

    std::map<Problem, std::vector<size_t>> failed;
    size_t resolved = 0;
    const auto start = std::chrono::steady_clock::now();
    {
        ProgressBar bar(!options.quiet);
        size_t done = 0;
        bar.show(done, hosts.size());
        Library(options).resolve_all(hosts, [&](size_t i, const std::optional<Problem>& problem) {
            if (problem)
                failed[*problem].push_back(i);
            else
                ++resolved;
            bar.show(++done, hosts.size());
        });
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

    if (!options.json && (!options.quiet || !failed.empty()))
        print_line(fmt::format("Resolved {} of {} in {}.", resolved,
                               count_text(hosts.size(), "host"), duration_text(elapsed.count())));
    WarmReport report{.total = hosts.size(),
                      .resolved = resolved,
                      .failed = hosts.size() - resolved,
                      .elapsed_seconds = elapsed.count()};
    for (auto& [problem, indexes] : failed) {
        std::sort(indexes.begin(), indexes.end());
        std::vector<std::string> names;
        for (const size_t i : indexes)
            names.push_back(hosts[i]);
        if (options.json)
            report.failures.push_back({{problem}, names});
        else
            print(fmt::format("{} {} ({})\n",
                              styled(fmt::format("{} failed:", names.size()), Style::bad),
                              printable(fold(names)), problem.message));
    }
    if (options.json)
        print_json(report);
    return failed.empty() ? Exit::success : Exit::failure;
}

Exit migrate(const Options& options)
{
    // The daemon carries on if such a file is missing, as ibacm does. Here that would silently lose
    // the file's settings.
    for (const std::string& file : {options.ibacm_options, options.ibacm_addresses})
        if (!file.empty() && !config::file_exists(file))
            throw Failure(Exit::usage, "bad_file", file + ": no such file");
    config::Warnings warnings;
    std::string yaml;
    try {
        yaml = config::migrate(
            {.options_file = options.ibacm_options, .address_file = options.ibacm_addresses},
            warnings);
    } catch (const config::Error& error) {
        throw Failure(Exit::usage, "bad_file", error.what());
    }
    if (!options.output.empty())
        create_file(options.output, yaml);
    if (options.json) {
        print_json(MigrateReport{yaml, warnings});
        return Exit::success;
    }
    for (const std::string& warning : warnings)
        complain("warning: " + warning);
    if (options.output.empty())
        print(yaml);
    return Exit::success;
}

} // namespace ibr::cli
