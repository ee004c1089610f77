// SPDX-License-Identifier: MIT
// The daemon's flags and its help text.
//
// This uses getopt_long and not CLI11, which would break command lines that work today. CLI11
// refuses abbreviations such as --check. It also takes the next argument as the value of an empty
// "--config=", so `--config=$UNSET --check-config` would lose its second flag.
#include "command_line.hpp"

#include "text.hpp"

#include <fmt/format.h>
#include <getopt.h>
#include <sysexits.h>

#include <array>

namespace ibr {
namespace {

constexpr char usage[] = R"(Usage: ibresolved [OPTION]...
Resolve names and IP addresses to InfiniBand paths, for RDMA programs and the kernel.

  -c, --config FILE        settings (default: {}, if it exists)
      --check-config       read the settings and the hosts file, report, and exit
      --runtime-dir DIR    where the sockets and port files go (default: {})
      --port PORT          loopback TCP port; 0 picks a free one (default: {})
      --log-level LEVEL    error, warning, info or debug (default: info)
  -h, --help               show this help
  -V, --version            show the version

As in ibacm:
  -O FILE                  ibacm's options (default: {})
  -A FILE                  ibacm's addresses (default: {})
  -D                       go into the background once serving
  -P, --systemd            stay in the foreground (the default)
)";

enum LongOnly : int { check_config = 256, runtime_dir, port, log_level };

constexpr std::array<option, 9> long_options = {{
    {"config", required_argument, nullptr, 'c'},
    {"check-config", no_argument, nullptr, check_config},
    {"runtime-dir", required_argument, nullptr, runtime_dir},
    {"port", required_argument, nullptr, port},
    {"log-level", required_argument, nullptr, log_level},
    {"systemd", no_argument, nullptr, 'P'},
    {"help", no_argument, nullptr, 'h'},
    {"version", no_argument, nullptr, 'V'},
    {},
}};

int refuse(std::string_view value, std::string_view problem)
{
    fmt::print(stderr, "ibresolved: '{}' {}\n", printable(value), problem);
    return EX_USAGE;
}

} // namespace

std::variant<CommandLine, int> parse_command_line(int argc, char** argv)
{
    CommandLine line;
    for (int flag = 0;
         (flag = getopt_long(argc, argv, "c:hVO:A:DP", long_options.data(), nullptr)) != -1;) {
        switch (flag) {
        case 'c':
            line.flags.yaml_file = optarg;
            break;
        case 'O':
            line.flags.options_file = optarg;
            break;
        case 'A':
            line.flags.address_file = optarg;
            break;
        case 'D':
        case 'P':
            line.detach = flag == 'D';
            break;
        case check_config:
            line.check_config = true;
            break;
        case runtime_dir:
            line.flags.runtime_dir = optarg;
            break;
        case port:
            if (!(line.flags.port = parse_number(optarg, UINT16_MAX)))
                return refuse(optarg, "is not a port; allowed: 0 to 65535");
            break;
        case log_level:
            if (!(line.flags.log_level = parse_log_level(optarg)))
                return refuse(optarg, "is not a log level; allowed: error, warning, info, debug");
            break;
        case 'h':
            fmt::print(usage, config::default_yaml_file, acm::default_runtime_dir,
                       acm::default_port, config::default_options_file,
                       config::default_address_file);
            return EX_OK;
        case 'V':
            fmt::print("ibresolved {}\n", IBRESOLVED_VERSION);
            return EX_OK;
        default:
            fmt::print(stderr, "Try 'ibresolved --help'.\n");
            return EX_USAGE;
        }
    }
    if (optind < argc)
        return refuse(argv[optind], "is not an option; try 'ibresolved --help'");
    return line;
}

} // namespace ibr
