// SPDX-License-Identifier: MIT
// The `explain` command: it shows each step of a lookup, and what a failure means.
#include "control_client.hpp"
#include "destinations.hpp"
#include "formatting.hpp"

namespace ibr::cli {

using namespace control;

Exit run(const Options& options, ExplainCommand command)
{
    for (const std::string& destination : destinations_of(options))
        command.destination = parse_end(destination).value();
    const auto [result, original] = call(options, command);
    const Exit exit = result.diagnosis ? Exit::failure : Exit::success;
    if (options.json) {
        print_json(original);
        return exit;
    }

    TextTable steps("rll");
    steps.add_heading({"AT", "STEP", "RESULT"});
    for (const ExplainedStep& step : result.steps)
        steps.add({duration_text(step.at_seconds), step.stage, step.text});
    if (!result.steps.empty())
        print(steps.render() + '\n');
    const Lookup& lookup = result.lookup;
    if (result.diagnosis) {
        print_line(fmt::format("{}: {} after {}", lookup.destination, lookup.outcome,
                               duration_text(lookup.elapsed_seconds)),
                   Style::bad);
        print_line(result.diagnosis->message);
        print_line("Check:");
        for (const std::string& check : result.diagnosis->checks)
            print_line("  - " + check);
    } else {
        print_line(lookup.destination + ": " + path_summary(path_of(result)), Style::good);
        if (lookup.stale)
            print_line("The SA does not answer, so this path is served past its age.",
                       Style::warning);
    }
    if (const auto verdict = result.librdmacm.value_or(std::nullopt))
        print_line(verdict->message);
    return exit;
}

} // namespace ibr::cli
