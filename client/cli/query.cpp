// SPDX-License-Identifier: MIT
// The `query` command: it resolves destinations through the client library, and reports on each.
#include "addrinfo.hpp"
#include "destinations.hpp"
#include "formatting.hpp"
#include "query_result.hpp"

namespace ibr::cli {
namespace {

using control::path_fields;

struct QueryReport {
    std::vector<QueryResult> results;
    JSON_FIELDS(results)
};

Verification verify_with_sa(Library& library, const std::string& destination, const Path& path)
{
    const Answer sa = library.ask_sa(destination, path);
    if (sa.problem)
        return {.error = sa.problem, .elapsed_seconds = sa.seconds};
    std::vector<std::string> fields = control::differences(path, sa.path);
    // The record for an address of our own is made from the port, with no lifetime, as in ibacm.
    if (path.dgid == path.sgid && path.lifetime == 0)
        std::erase(fields, "packet_lifetime");
    return {.matches = fields.empty(),
            .fields = fields,
            .sa = path_fields(sa.path),
            .elapsed_seconds = sa.seconds};
}

// Returns the median of nine lookups, because the first only warms the processor's caches.
std::optional<double> time_again(Library& library, const std::string& destination, bool from_table)
{
    std::array<double, 9> times{};
    for (double& time : times) {
        const Answer answer =
            library.resolve(destination, IBRESOLVE_WARM | (from_table ? 0 : IBRESOLVE_NO_TABLE));
        if (answer.problem || answer.from_table != from_table)
            return std::nullopt;
        time = answer.seconds;
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

QueryResult look_up(Library& library, const Options& options, const std::string& destination)
{
    uint32_t flags = options.no_table || options.timing ? IBRESOLVE_NO_TABLE : 0;
    flags |= options.nodelay ? IBRESOLVE_NODELAY : 0;
    // An ACM reply does not say whether it was cached, but NODELAY succeeds only if it was.
    Answer answer = library.resolve(destination, flags | (options.timing ? IBRESOLVE_NODELAY : 0));
    const bool was_cached = !answer.problem;
    if (options.timing && !was_cached) {
        const double spent = answer.seconds;
        answer = library.resolve(destination, flags);
        answer.seconds += spent;
    }

    const bool found = !answer.problem;
    QueryResult result{.destination = printable(destination),
                       .error = answer.problem,
                       .from_table = answer.from_table,
                       .elapsed_seconds = answer.seconds};
    if (const auto& source = answer.source.empty() ? options.source : answer.source;
        !source.empty())
        result.source = printable(source);
    if (found) {
        result.path = path_fields(answer.path);
        result.record = hex(&answer.record, sizeof(answer.record));
    }
    if (found && options.timing)
        result.timing = Timing{.cached = was_cached,
                               .socket_seconds = time_again(library, destination, false),
                               .table_seconds = time_again(library, destination, true)};
    // Reading an adapter is slow, so a script that asks for another field is spared it.
    if (found && (options.field.empty() || is_local_field(options.field)))
        result.local = {
            local_end_of(answer.path, options.port, Address::parse_ip(result.source.value_or("")))};
    if (options.addrinfo)
        result.addrinfo = get_addrinfo(library, options, destination);
    if (found && options.verify)
        result.verify = verify_with_sa(library, destination, answer.path);
    return result;
}

bool succeeded(const QueryResult& result)
{
    return !result.error && (!result.verify || result.verify->matches) &&
           (!result.addrinfo || !result.addrinfo->error);
}

void check_for_addrinfo(const Options& options, const std::deque<std::string>& destinations)
{
    const auto is_address = [](const std::string& text) {
        return std::holds_alternative<Address>(control::parse_end(text).value_or(control::End{}));
    };
    if (!std::ranges::all_of(destinations, is_address) ||
        (!options.source.empty() && !Address::parse_ip(options.source)))
        throw Failure(Exit::usage, "usage",
                      "--addrinfo takes names or IP addresses, and an IP address as --source");
}

// Prints nothing unless every destination has a value, because a script tells the lines apart only
// by their order.
Exit print_field(const Options& options, const std::deque<std::string>& destinations)
{
    if (options.json)
        throw Failure(Exit::usage, "usage", "--field excludes --json");
    check_field_name(options.field);
    Library library(options);
    std::string lines;
    bool is_complete = true;
    for (const std::string& destination : destinations) {
        const auto value = field_of(look_up(library, options, destination), options.field);
        is_complete = is_complete && value;
        lines += value.value_or("") + '\n';
    }
    if (!is_complete)
        return Exit::failure;
    print(lines);
    return Exit::success;
}

} // namespace

Exit query(const Options& options)
{
    const std::deque<std::string> destinations = destinations_of(options);
    if (!options.field.empty())
        return print_field(options, destinations);
    if (options.addrinfo)
        check_for_addrinfo(options, destinations);
    Library library(options);
    // Connect first, so that the time of the first lookup does not include that.
    if (options.timing)
        library.counters(0);

    QueryReport report;
    for (const std::string& destination : destinations) {
        report.results.push_back(look_up(library, options, destination));
        if (!options.json)
            show(report.results.back());
    }
    if (options.json)
        print_json(report);
    return std::ranges::all_of(report.results, succeeded) ? Exit::success : Exit::failure;
}

} // namespace ibr::cli
