// SPDX-License-Identifier: MIT
// Gives OpenSM's flags to the function that OpenSM parses them with, so that abbreviations agree.
#include "command_line.hpp"

#include <getopt.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace ibr::opensm {
namespace {

// The leading dash keeps the arguments in their order, so that a bad one can be found.
constexpr const char* short_flags =
    "-ABINQVWehorvxyz"
    "C:D:F:G:H:L:M:O:P:R:S:U:X:Y:Z:a:c:d:f:g:i:k:l:m:n:p:q:s:t:u:w:";

std::vector<option> long_flags()
{
    std::vector<option> flags = {
        {"config", required_argument, nullptr, 'F'},
        {"create-config", required_argument, nullptr, 'c'},
        {"guid", required_argument, nullptr, 'g'},
        {"help", no_argument, nullptr, 'h'},
        {"Pconfig", required_argument, nullptr, 'P'},
        {"qos", no_argument, nullptr, 'Q'},
        {"qos_policy_file", required_argument, nullptr, 'Y'},
        {"routing_engine", required_argument, nullptr, 'R'},
        {"sweep", required_argument, nullptr, 's'},
        {"version", no_argument, nullptr, 'h'},
    };
    for (const char* name :
         {"V", "allow_both_pkeys", "congestion_control", "connect_roots",
          "consolidate_ipv6_snm_req", "daemon", "do_mesh_analysis", "erase_log_file",
          "guid_routing_order_no_scatter", "honor_guid2lid", "inactive", "no_part_enforce", "once",
          "perfmgr", "port-shifting", "reassign_lids", "stay_on_fatal", "ucast_cache", "verbose"})
        flags.push_back({name, no_argument, nullptr, 0});
    // clang-format off
    for (const char* name :
         {"D", "cc_key", "cn_guid_file", "console", "console-port", "debug", "dimn_ports_file",
          "dump_files_dir", "guid_routing_order_file", "hop_weights_file", "ids_guid_file",
          "ignore_guids", "io_guid_file", "lash_start_vl", "lfts_file", "lid_matrix_file", "lmc",
          "log_file", "log_limit", "log_prefix", "max_reverse_hops", "maxsmps", "nue_max_num_vls",
          "part_enforce", "perfmgr_sweep_time_s", "pidfile", "port_search_ordering_file",
          "prefix_routes_file", "priority", "retries", "root_guid_file", "sadb_file",
          "scatter-ports", "sm_sl", "smkey", "subnet_prefix", "timeout", "torus_config"})
        flags.push_back({name, required_argument, nullptr, 0});
    // clang-format on
    flags.push_back({});
    return flags;
}

std::string flag_name(std::string_view argument)
{
    argument.remove_prefix(std::min(argument.find_first_not_of('-'), argument.size()));
    return std::string(argument.substr(0, argument.find('=')));
}

// Upstream reads -some_flag as -s with a value, but a vendor's build may have a flag of that name.
bool looks_like_long_flag(std::string_view name)
{
    return name.find('_') != std::string_view::npos &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") ==
               std::string_view::npos;
}

} // namespace

CommandLine read_command_line(std::vector<std::string> arguments)
{
    static const std::vector<option> flags = long_flags();
    CommandLine result;
    if (arguments.empty())
        return result;
    std::vector<char*> argv(arguments.size() + 1);
    std::ranges::transform(arguments, argv.begin(), [](std::string& text) { return text.data(); });

    const int printed_errors = std::exchange(opterr, 0);
    optind = 0;
    while (true) {
        const char* argument = argv.at(static_cast<size_t>(std::max(optind, 1)));
        int long_index = -1;
        const int flag = getopt_long_only(static_cast<int>(arguments.size()), argv.data(),
                                          short_flags, flags.data(), &long_index);
        if (flag == -1)
            break;
        const bool is_short = flag > 1 && long_index < 0;
        if (flag == '?' || (is_short && looks_like_long_flag(flag_name(argument)))) {
            result.unknown.insert(flag_name(argument));
            continue;
        }
        switch (flag) {
        case 'F':
            result.options_file = optarg;
            break;
        case 'P':
            result.partition_file = optarg;
            break;
        case 'Q':
            result.qos = true;
            break;
        case 'R':
            result.engines = optarg;
            break;
        case 'Y':
            result.policy_file = optarg;
            break;
        case 'c':
        case 'h':
            result.only_prints = true;
            break;
        case 's':
            result.sweep_interval = std::strtoull(optarg, nullptr, 10);
            break;
        case 'g':
            result.guid = std::strtoull(optarg, nullptr, 16);
            break;
        default:
            break;
        }
    }
    opterr = printed_errors;
    optind = 0;
    // These letters may have been part of a vendor's flag.
    result.only_prints = result.only_prints && result.unknown.empty();
    return result;
}

} // namespace ibr::opensm
