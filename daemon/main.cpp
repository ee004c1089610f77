// SPDX-License-Identifier: MIT
#include "command_line.hpp"
#include "daemon.hpp"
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

    // Before anything that may hang, so that the clients of the last run do not outlive us.
    InheritedSockets inherited = ServiceManager::take_sockets();
    Settings settings = read_config(line.flags);
    if (!settings.config)
        return report(settings);

    std::optional<Detachment> detachment;
    if (line.detach)
        detachment.emplace();
    prepare_process();
    Daemon daemon(line.flags, with_hosts_in_time(std::move(settings)), std::move(inherited),
                  !line.detach);
    if (detachment)
        detachment->finish();
    daemon.run();
    return EX_OK;
}

} // namespace

int main(int argc, char** argv)
try {
    const auto parsed = parse_command_line(argc, argv);
    const auto* line = std::get_if<CommandLine>(&parsed);
    return line ? run(*line) : std::get<int>(parsed);
} catch (const std::exception& error) {
    complain(error.what());
    return EXIT_FAILURE;
}
