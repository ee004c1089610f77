// SPDX-License-Identifier: MIT
// Gathers destinations from the arguments, files and standard input.
#include "destinations.hpp"

#include "hostlist.hpp"

#include <unistd.h>

#include <fstream>
#include <iostream>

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
        throw Failure(
            Exit::usage, "bad_host_list",
            fmt::format("cannot read {}: {}", file, std::generic_category().message(errno)));
    list.read(input, file);
}

} // namespace

std::deque<std::string> destinations_of(const Options& options)
{
    return {options.destinations.begin(), options.destinations.end()};
}

std::deque<std::string> hosts_to_warm(const Options& options)
{
    HostList list;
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
    return list.hosts();
}

} // namespace ibr::cli
