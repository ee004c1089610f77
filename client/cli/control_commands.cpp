// SPDX-License-Identifier: MIT
// The short commands of the control socket, and the choice of a command.
#include "control_client.hpp"
#include "files.hpp"
#include "formatting.hpp"

namespace ibr::cli {

using namespace control;

Exit run(const Options& options, const MetricsCommand& command)
{
    std::string page = "# HELP ibresolved_up Whether the daemon answered resolve-cli.\n"
                       "# TYPE ibresolved_up gauge\n";
    try {
        page += "ibresolved_up 1\n" + call(options, command).value.text;
    } catch (const Failure&) {
        // If the last figures stayed in the file, they would say that all is well.
        page += "ibresolved_up 0\n";
        if (!options.output.empty())
            replace_file(options.output, page);
        else if (!options.json)
            print(page);
        throw;
    }
    if (!options.output.empty())
        replace_file(options.output, page);
    if (options.json)
        print_json(MetricsResult{page});
    else if (options.output.empty())
        print(page);
    return Exit::success;
}

Exit run(const Options& options, const ReloadCommand& command)
{
    const auto [result, original] = call(options, command);
    if (options.json) {
        print_json(original);
    } else {
        for (const std::string& warning : result.warnings)
            complain("warning: " + warning);
        if (result.reloaded)
            print_line("Reloaded.");
        else
            complain("not reloaded, so the old settings stay: " + result.problem.value_or("-"));
    }
    return result.reloaded ? Exit::success : Exit::failure;
}

Exit run(const Options& options, const LogLevelCommand& command)
{
    const auto [result, original] = call(options, command);
    if (options.json)
        print_json(original);
    else
        print_line(result.level);
    return Exit::success;
}

Exit run_control_command(const Options& options, const control::Command& command)
{
    const auto run_typed = [&]<typename Typed>(const Typed& typed) {
        if constexpr (Typed::info.help.empty())
            return Exit::usage;
        else
            return run(options, typed);
    };
    return std::visit(run_typed, command);
}

} // namespace ibr::cli
