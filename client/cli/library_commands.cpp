// SPDX-License-Identifier: MIT
// endpoints, stats, warm and migrate.
#include "config.hpp"
#include "files.hpp"
#include "hostlist.hpp"
#include "input_file.hpp"
#include "json.hpp"
#include "library.hpp"

#include <unistd.h>

#include <fstream>
#include <iostream>

namespace ibr::cli {
namespace {

constexpr std::array counter_names = {"error",         "resolve",     "no_data",    "address_query",
                                      "address_cache", "route_query", "route_cache"};

Json endpoint_json(const EndpointInfo& endpoint)
{
    return {{"index", endpoint.index},
            {"device_guid", to_string(endpoint.device)},
            {"port_number", endpoint.port},
            {"pkey", to_string(endpoint.pkey)}};
}

Json counters_json(const std::vector<uint64_t>& values)
{
    Json json;
    for (size_t i = 0; i < counter_names.size(); ++i)
        json[counter_names.at(i)] = values.at(i);
    return json;
}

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
    Json list = Json::array();
    TextTable table("rlrlll");
    table.add_heading({"#", "DEVICE", "PORT", "P_KEY", "PROVIDER", "ADDRESSES"});
    for (const EndpointInfo& endpoint : Library(options).endpoints()) {
        Json json = endpoint_json(endpoint);
        json["provider"] = endpoint.provider;
        json["addresses"] = endpoint.addresses;
        table.add({text(json, "index"), text(json, "device_guid"), text(json, "port_number"),
                   text(json, "pkey"), endpoint.provider, join(endpoint.addresses, " ")});
        list.push_back(std::move(json));
    }
    if (options.json)
        print_json({{"endpoints", list}});
    else
        print(list.empty() ? "No port is active.\n" : table.render());
    return Exit::success;
}

Exit stats(const Options& options)
{
    Library library(options);
    const Json total = counters_json(library.counters(0));
    Json list = Json::array();
    for (const EndpointInfo& endpoint : library.endpoints()) {
        list.push_back(endpoint_json(endpoint));
        list.back()["counters"] = counters_json(library.counters(endpoint.index));
    }
    if (options.json) {
        print_json({{"counters", total}, {"endpoints", list}});
        return Exit::success;
    }

    TextTable table("l" + std::string(list.size() + 1, 'r'));
    std::vector<Cell> heading{{"COUNTER", Style::bold}, {"TOTAL", Style::bold}};
    for (const Json& endpoint : list)
        heading.emplace_back(fmt::format("#{} {}", text(endpoint, "index"), text(endpoint, "pkey")),
                             Style::bold);
    table.add(heading);
    for (const char* name : counter_names) {
        std::vector<Cell> row{name, text(total, name)};
        for (const Json& endpoint : list)
            row.emplace_back(text(endpoint.at("counters"), name));
        table.add(row);
    }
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
            print_json({{"hosts", hosts}});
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
    Json failures = Json::array();
    for (auto& [problem, indexes] : failed) {
        std::sort(indexes.begin(), indexes.end());
        std::vector<std::string> names;
        for (const size_t i : indexes)
            names.push_back(hosts[i]);
        if (options.json)
            failures.push_back(
                {{"code", problem.code}, {"message", problem.message}, {"hosts", names}});
        else
            print(fmt::format("{} {} ({})\n",
                              styled(fmt::format("{} failed:", names.size()), Style::bad),
                              printable(fold(names)), problem.message));
    }
    if (options.json)
        print_json({{"total", hosts.size()},
                    {"resolved", resolved},
                    {"failed", hosts.size() - resolved},
                    {"elapsed_seconds", elapsed.count()},
                    {"failures", failures}});
    return failed.empty() ? Exit::success : Exit::failure;
}

Exit migrate(const Options& options)
{
    // The daemon carries on without such a file, as ibacm does; here that would lose its settings.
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
        print_json({{"yaml", yaml}, {"warnings", warnings}});
        return Exit::success;
    }
    for (const std::string& warning : warnings)
        complain("warning: " + warning);
    if (options.output.empty())
        print(yaml);
    return Exit::success;
}

void report(const Failure& failure, bool json)
{
    complain(failure.what());
    // On one line, since it may end the stream of `monitor`.
    const Json error{{"code", failure.code()}, {"message", printable(failure.what())}};
    if (json)
        print(dump({{"error", error}}) + '\n');
}

} // namespace ibr::cli
