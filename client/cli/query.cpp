// SPDX-License-Identifier: MIT
// The `query` command: it resolves destinations through the client library, and shows their paths.
#include "addrinfo.hpp"
#include "formatting.hpp"

namespace ibr::cli {
namespace {

using control::path_fields;
using control::PathFields;

struct Timing {
    bool cached = false;
    std::optional<double> socket_seconds;
    std::optional<double> table_seconds;
    JSON_FIELDS(cached, socket_seconds, table_seconds)
};

struct Verification {
    bool matches = false;
    std::optional<Problem> error;
    std::vector<std::string> fields; // those that differ
    std::optional<PathFields> sa;
    double elapsed_seconds = 0;
    JSON_FIELDS(matches, error, fields, sa, elapsed_seconds)
};

struct QueryResult {
    std::string destination;
    std::optional<Problem> error;
    std::optional<std::string> source;
    std::optional<PathFields> path;
    std::optional<std::string> record;
    bool from_table = false;
    double elapsed_seconds = 0;
    json::Omittable<Timing> timing;
    json::Omittable<AddrInfo> addrinfo;
    json::Omittable<Verification> verify;
    JSON_FIELDS(destination, error, source, path, record, from_table, elapsed_seconds, timing,
                addrinfo, verify)
};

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
        const Answer answer = library.resolve(destination, from_table ? 0 : IBRESOLVE_NO_TABLE);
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
    if (options.addrinfo)
        result.addrinfo = get_addrinfo(library, options, destination);
    if (found && options.verify)
        result.verify = verify_with_sa(library, destination, answer.path);
    return result;
}

std::string time_text(const QueryResult& result)
{
    const std::string first = duration_text(result.elapsed_seconds);
    if (!result.timing)
        return first + (result.from_table ? ", from the shared table" : "");
    const Timing& timing = *result.timing;
    std::string line = first + (timing.cached ? " (already cached)" : " cold");
    if (timing.socket_seconds)
        line += fmt::format(", then {} cached", duration_text(*timing.socket_seconds));
    if (timing.table_seconds)
        line += fmt::format(", {} from the shared table", duration_text(*timing.table_seconds));
    return line;
}

// Lists the fields that are rarely set, if any is.
std::string unusual_fields_text(const PathFields& path)
{
    const PathFields unusual{.service_id = path.service_id,
                             .qos_class = path.qos_class,
                             .traffic_class = path.traffic_class,
                             .flow_label = path.flow_label,
                             .hop_limit = path.hop_limit,
                             .reversible = path.reversible};
    const FieldTexts usual = field_texts(PathFields{.reversible = true});
    std::vector<std::string> words;
    for (const auto& field : field_texts(unusual))
        if (std::ranges::count(usual, field) == 0)
            words.push_back(field.first + ' ' + field.second);
    return join(words);
}

Cell verdict(const Verification& verify, const PathFields& path)
{
    if (verify.matches)
        return {"the SA agrees (" + duration_text(verify.elapsed_seconds) + ")", Style::good};
    if (verify.sa)
        return {"the SA differs: " +
                    changes_text(verify.fields, field_texts(path), field_texts(*verify.sa)),
                Style::bad};
    return {"not confirmed by the SA: " + verify.error.value_or(Problem{}).message, Style::bad};
}

void add_path(TextTable& table, const QueryResult& result, const PathFields& path)
{
    const auto end = [](const Gid& gid, Lid lid) {
        return fmt::format("GID {}, LID {}", to_string(gid), raw(lid));
    };
    table.add(
        {"from", end(path.sgid, path.slid) + (result.source ? " (" + *result.source + ")" : "")});
    table.add({"to", end(path.dgid, path.dlid)});
    table.add({"path", fmt::format("P_Key {}, SL {}, MTU {}, {:g} Gb/s, packet lifetime {}",
                                   to_string(path.pkey), path.sl, path.mtu_bytes, path.rate_gbps,
                                   path.packet_lifetime)});
    if (const std::string unusual = unusual_fields_text(path); !unusual.empty())
        table.add({"", unusual});
    table.add({"time", time_text(result)});
    if (result.verify)
        table.add({"verify", verdict(*result.verify, path)});
}

void add_entry(TextTable& table, const AddrInfoEntry& entry)
{
    const auto address = [](const std::optional<SocketAddress>& end) {
        return end ? end->address : "-";
    };
    const auto& destination = entry.destination;
    std::string line = fmt::format("{} -> {}", address(entry.source), address(destination));
    if (destination && destination->pkey)
        line += fmt::format(", P_Key {}, service ID {}", field_text(destination->pkey),
                            field_text(destination->service_id));
    else if (destination)
        line += fmt::format(", port {}", destination->port);
    table.add({{entry.family, Style::bold}, line});
    table.add(
        {"  route", entry.route ? Cell(path_summary(*entry.route)) : Cell("none", Style::warning)});
    if (const auto& header = entry.connect)
        table.add(
            {"  connect", fmt::format("{} bytes: version {}, IPv{}, {} -> {}",
                                      header->bytes.size() / 2, header->version, header->ip_version,
                                      header->source, header->destination)});
}

void show(const QueryResult& result)
{
    const std::string& destination = result.destination;
    if (result.error) {
        std::string hint = "; 'resolve-cli explain' says why";
        if (control::looks_like_gid(control::parse_end(destination).value_or(control::End{})))
            hint = "; if this is a GID, write gid:" + destination;
        complain(fmt::format("{}: {}{}", destination, result.error->message, hint));
    }
    TextTable table("ll", "  ");
    if (result.path)
        add_path(table, result, *result.path);
    if (result.addrinfo) {
        for (const AddrInfoEntry& entry : result.addrinfo->entries)
            add_entry(table, entry);
        if (const auto& error = result.addrinfo->error)
            table.add({"addrinfo", {error->message, Style::bad}});
    }
    if (table.size() > 0) {
        print_line(destination, Style::bold);
        print(table.render());
    }
}

bool succeeded(const QueryResult& result)
{
    return !result.error && (!result.verify || result.verify->matches) &&
           (!result.addrinfo || !result.addrinfo->error);
}

void check_for_addrinfo(const Options& options)
{
    const auto is_address = [](const std::string& text) {
        return std::holds_alternative<Address>(control::parse_end(text).value_or(control::End{}));
    };
    if (!std::all_of(options.destinations.begin(), options.destinations.end(), is_address) ||
        (!options.source.empty() && !Address::parse_ip(options.source)))
        throw Failure(Exit::usage, "usage",
                      "--addrinfo takes names or IP addresses, and an IP address as --source");
}

} // namespace

Exit query(const Options& options)
{
    if (options.addrinfo)
        check_for_addrinfo(options);
    Library library(options);
    // Connect first, so that the time of the first lookup does not include that.
    if (options.timing)
        library.counters(0);

    QueryReport report;
    for (const std::string& destination : options.destinations) {
        report.results.push_back(look_up(library, options, destination));
        if (!options.json)
            show(report.results.back());
    }
    if (options.json)
        print_json(report);
    return std::ranges::all_of(report.results, succeeded) ? Exit::success : Exit::failure;
}

} // namespace ibr::cli
