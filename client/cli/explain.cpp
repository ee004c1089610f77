// SPDX-License-Identifier: MIT
// The `explain` command: it shows each step of a lookup, and what a failure means.
#include "control_client.hpp"
#include "destinations.hpp"
#include "formatting.hpp"
#include "local_ports.hpp"

namespace ibr::cli {

using namespace control;

namespace {

struct ExplainReport {
    std::vector<json::Text> results;
    JSON_FIELDS(results)
};

// Release 0.1.0 knows neither the check nor --from, and refuses their fields.
ResultOf<ExplainCommand> ask_to_explain(const Options& options, const ExplainCommand& command)
{
    ExplainCommand current = command;
    current.no_check = command.no_check.value_or(false);
    current.timeout_ms = static_cast<uint32_t>(options.timeout.count());
    try {
        return call(options, current);
    } catch (const Failure& failure) {
        if (!is_unknown_field(failure))
            throw;
    }
    if (command.from)
        throw Failure(Exit::unreachable, "too_old",
                      "the running daemon is too old for --from; restart it");
    ExplainCommand released = command;
    released.no_check = {};
    return call(options, released);
}

void print_steps(const std::vector<ExplainedStep>& steps)
{
    TextTable table("rll");
    table.add_heading({"AT", "STEP", "RESULT"});
    for (const ExplainedStep& step : steps)
        table.add({duration_text(step.at_seconds), step.stage, step.text});
    if (!steps.empty())
        print(table.render() + '\n');
}

void print_difference(const SaCheck& check)
{
    if (!check.cached || (check.state != "changed" && check.state != "gone"))
        return;
    print_line("The daemon had: " + path_summary(*check.cached));
    if (check.sa) {
        print_line("The SA says:    " + path_summary(*check.sa));
        print_line("Changed:        " +
                   changes_text(check.fields, field_texts(*check.cached), field_texts(*check.sa)));
    }
    print_line(check.repaired
                   ? "The daemon's copy has been repaired, so it gives the old path no more."
                   : "The daemon may still give the old path; 'resolve-cli flush' drops it.");
}

void print_doubts(const ExplainCommand& command, const ExplainResult& result)
{
    if (result.lookup.stale)
        print_line("The SA does not answer, so this path is served past its age.", Style::warning);
    if (result.check && result.check->state == "unconfirmed")
        print_line("The SA has not confirmed this path, so it may be out of date.", Style::warning);
    else if (!result.check && result.lookup.cached && command.no_check)
        print_line("This path was not checked with the SA.");
    else if (!result.check && result.lookup.cached)
        print_line("This path was not checked with the SA, because the running daemon is too old. "
                   "--no-cache asks the SA.",
                   Style::warning);
}

void print_explanation(const ExplainCommand& command, const ExplainResult& result)
{
    print_steps(result.steps);
    const Lookup& lookup = result.lookup;
    const std::string subject =
        (result.from ? result.from->host + " to " : "") + lookup.destination;
    if (result.diagnosis) {
        print_line(fmt::format("{}: {} after {}", subject, lookup.outcome,
                               duration_text(lookup.elapsed_seconds)),
                   Style::bad);
        print_line(result.diagnosis->message);
        if (result.check)
            print_difference(*result.check);
        print_line("Check:");
        for (const std::string& check : result.diagnosis->checks)
            print_line("  - " + check);
    } else {
        print_line(subject + ": " + path_summary(path_of(result)), Style::good);
        print_doubts(command, result);
    }
    if (const auto verdict = result.librdmacm.value_or(std::nullopt))
        print_line(verdict->message);
    if (result.from)
        print_line(fmt::format("This took {}.",
                               count_text(result.from->sa_queries, "SA query", "SA queries")));
}

} // namespace

Exit run(const Options& options, ExplainCommand command)
{
    if (command.from && is_name(*command.from) &&
        is_host_list(to_string(std::get<Address>(*command.from))))
        throw Failure(Exit::usage, "usage", "--from takes one host, and not a list");
    if (!options.port.empty()) {
        const ChosenPort port = choose_port(options.port, command.pkey.value_or(Partition{}).pkey);
        command.source = End{port.gid};
        if (port.pkey)
            command.pkey = Partition{port.pkey};
    }
    Exit exit = Exit::success;
    ExplainReport report;
    for (const std::string& destination : destinations_of(options)) {
        command.destination = parse_end(destination).value();
        const auto [result, original] = ask_to_explain(options, command);
        if (result.diagnosis)
            exit = Exit::failure;
        if (!options.json) {
            print(report.results.empty() ? "" : "\n");
            print_explanation(command, result);
            flush_output();
        }
        report.results.push_back(original);
    }
    if (options.json && report.results.size() == 1)
        print_json(report.results.front());
    else if (options.json)
        print_json(report);
    return exit;
}

} // namespace ibr::cli
