// SPDX-License-Identifier: MIT
// Gathers destinations from the arguments, files and standard input.
#include "destinations.hpp"

#include "host_pattern.hpp"
#include "hostlist.hpp"

#include <unistd.h>

#include <fstream>
#include <iostream>
#include <utility>

namespace ibr::cli {
namespace {

void read_hosts(HostList& list, const std::string& file)
{
    if (file == "-") {
        list.read(std::cin, "standard input");
        return;
    }
    std::ifstream input(file, std::ios::binary);
    if (!input)
        refuse_hosts(
            fmt::format("cannot read {}: {}", file, std::generic_category().message(errno)));
    list.read(input, file);
}

} // namespace

bool is_host_list(const std::string& argument)
{
    return argument.find_first_of("[], \t\n") != std::string::npos;
}

std::deque<std::string> destinations_of(const Options& options)
{
    std::deque<std::string> destinations;
    for (const std::string& argument : options.destinations) {
        // Such an argument is one destination, even if a list could not hold it.
        if (!is_host_list(argument)) {
            if (!control::parse_end(argument))
                throw Failure(Exit::usage, "usage", control::why_not_end(argument));
            destinations.push_back(argument);
            continue;
        }
        HostList list;
        list.add({argument});
        const std::deque<std::string> hosts = list.hosts();
        // To `flush`, no destination means all of them.
        if (hosts.empty())
            refuse_hosts(argument, "names no host");
        destinations.insert(destinations.end(), hosts.begin(), hosts.end());
        if (destinations.size() > HostList::default_max_hosts)
            refuse_hosts(
                fmt::format("the lists have more than {} hosts", HostList::default_max_hosts));
    }
    return destinations;
}

std::deque<std::string> hosts_to_warm(const Options& options)
{
    HostList list;
    std::vector<std::string> arguments;
    for (const std::string& argument : options.destinations) {
        if (argument == "-") {
            list.add(std::exchange(arguments, {}));
            read_hosts(list, argument);
        } else {
            arguments.push_back(argument);
        }
    }
    list.add(arguments);
    for (const std::string& file : options.files)
        read_hosts(list, file);
    if (options.destinations.empty() && options.files.empty() && isatty(STDIN_FILENO) == 0)
        read_hosts(list, "-");

    std::deque<std::string> hosts = list.hosts();
    if (hosts.empty())
        refuse_hosts("no hosts; give a list such as 'node[01-16]', --file, or standard input");
    for (std::string& host : hosts)
        host = lower_case(host);
    return hosts;
}

} // namespace ibr::cli
