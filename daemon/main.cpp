// SPDX-License-Identifier: MIT
// The daemon's entry point: checks the configuration or starts serving, and picks the exit status.
#include "command_line.hpp"
#include "daemon.hpp"
#include "log.hpp"
#include "out_of_memory.hpp"
#include "text.hpp"

#include <sysexits.h>

namespace {

using namespace ibr;

void complain(std::string_view text)
{
    fmt::print(stderr, "ibresolved: {}\n", printable(text));
}

int report(const Settings& settings)
{
    for (const std::string& warning : settings.warnings)
        complain("warning: " + warning);
    if (!settings.error.empty()) {
        complain(settings.error);
        return EX_CONFIG;
    }
    fmt::print("The configuration is valid.\n");
    return EX_OK;
}

int run(const CommandLine& line)
{
    if (line.check_config)
        return report(read_settings(line.flags));

    // Take the last run's clients from systemd before anything that may hang. If this start fails,
    // their connections then close, and they do not wait for ever.
    InheritedSockets inherited = ServiceManager::take_sockets();
    Settings settings = read_config(line.flags);
    if (!settings.config)
        return report(settings);

    std::optional<Daemonizer> daemonizer;
    if (line.detach)
        daemonizer.emplace();
    prepare_process();
    Daemon daemon(line.flags, with_hosts_in_time(std::move(settings)), std::move(inherited),
                  !line.detach);
    if (daemonizer) {
        log::flush(); // whoever started us may read the log as soon as the parent exits
        daemonizer->finish();
    }
    daemon.run();
    return EX_OK;
}

} // namespace

int main(int argc, char** argv)
try {
    exit_when_out_of_memory("ibresolved");
    const auto parsed = parse_command_line(argc, argv);
    const auto* line = std::get_if<CommandLine>(&parsed);
    const int status = line ? run(*line) : std::get<int>(parsed);
    log::flush();
    return status;
} catch (const std::exception& error) {
    log::flush();
    complain(reason_of(error));
    return EXIT_FAILURE;
}
