// SPDX-License-Identifier: MIT
#include "addrinfo.hpp"
#include "json.hpp"

namespace ibr::cli {
namespace {

using control::path_json;

Json problem_json(const std::optional<Problem>& problem)
{
    return problem ? Json{{"code", problem->code}, {"message", problem->message}} : Json();
}

Json address_json(const std::optional<AddrInfoEntry::SocketAddress>& address)
{
    if (!address)
        return {};
    Json json{{"address", address->address}, {"port", address->port}};
    if (address->pkey) {
        json["pkey"] = to_string(*address->pkey);
        json["service_id"] = fmt::format("{:#018x}", address->service_id);
    }
    return json;
}

Json entry_json(const AddrInfoEntry& entry)
{
    Json connect;
    if (const auto& header = entry.connect)
        connect = {{"version", header->version},
                   {"ip_version", header->ip_version},
                   {"port", header->port},
                   {"source", header->source},
                   {"destination", header->destination},
                   {"bytes", entry.connect_bytes}};
    return {{"family", entry.family},
            {"source", address_json(entry.source)},
            {"destination", address_json(entry.destination)},
            {"route", entry.route ? path_json<Json>(*entry.route) : Json()},
            {"connect", connect}};
}

Json addrinfo_json(const Library& library, const Options& options, const std::string& host)
{
    const auto result = get_addrinfo(library, options, host);
    Json json{{"error", nullptr}, {"entries", Json::array()}};
    if (const auto* problem = std::get_if<Problem>(&result))
        json["error"] = problem_json(*problem);
    else
        for (const AddrInfoEntry& entry : std::get<0>(result))
            json["entries"].push_back(entry_json(entry));
    return json;
}

Json verify_json(Library& library, const std::string& destination, const Path& path)
{
    const Answer sa = library.ask_sa(destination, path);
    std::vector<std::string> fields;
    if (!sa.problem)
        fields = control::differences(path, sa.path);
    // The record for an address of our own is made from the port, with no lifetime, as in ibacm.
    if (path.dgid == path.sgid && path.lifetime == 0)
        std::erase(fields, "packet_lifetime");
    return {{"matches", !sa.problem && fields.empty()},
            {"error", problem_json(sa.problem)},
            {"fields", fields},
            {"sa", sa.problem ? Json() : path_json<Json>(sa.path)},
            {"elapsed_seconds", sa.seconds}};
}

// The median of a few, since the first of them warms the processor's caches.
Json time_again(Library& library, const std::string& destination, bool from_table)
{
    std::array<double, 9> times{};
    for (double& time : times) {
        const Answer answer = library.resolve(destination, from_table ? 0 : IBRESOLVE_NO_TABLE);
        if (answer.problem || answer.from_table != from_table)
            return {};
        time = answer.seconds;
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

Json look_up(Library& library, const Options& options, const std::string& destination)
{
    uint32_t flags = options.no_table || options.timing ? IBRESOLVE_NO_TABLE : 0;
    flags |= options.nodelay ? IBRESOLVE_NODELAY : 0;
    // An ACM reply does not say whether it was cached, but NODELAY succeeds only if so.
    Answer answer = library.resolve(destination, flags | (options.timing ? IBRESOLVE_NODELAY : 0));
    const bool was_cached = !answer.problem;
    if (options.timing && !was_cached) {
        const double spent = answer.seconds;
        answer = library.resolve(destination, flags);
        answer.seconds += spent;
    }

    const bool found = !answer.problem;
    const std::string& source = answer.source.empty() ? options.source : answer.source;
    Json json{{"destination", printable(destination)},
              {"error", problem_json(answer.problem)},
              {"source", source.empty() ? Json() : Json(printable(source))},
              {"path", found ? path_json<Json>(answer.path) : Json()},
              {"record", found ? Json(hex(&answer.record, sizeof(answer.record))) : Json()},
              {"from_table", answer.from_table},
              {"elapsed_seconds", answer.seconds}};
    if (found && options.timing)
        json["timing"] = {{"cached", was_cached},
                          {"socket_seconds", time_again(library, destination, false)},
                          {"table_seconds", time_again(library, destination, true)}};
    if (options.addrinfo)
        json["addrinfo"] = addrinfo_json(library, options, destination);
    if (found && options.verify)
        json["verify"] = verify_json(library, destination, answer.path);
    return json;
}

std::string time_text(const Json& result)
{
    const std::string first = duration(result, "elapsed_seconds");
    if (!result.contains("timing"))
        return first + (result.at("from_table") == true ? ", from the shared table" : "");
    const Json& timing = result.at("timing");
    std::string line = first + (timing.at("cached") == true ? " (already cached)" : " cold");
    if (!timing.at("socket_seconds").is_null())
        line += fmt::format(", then {} cached", duration(timing, "socket_seconds"));
    if (!timing.at("table_seconds").is_null())
        line += fmt::format(", {} from the shared table", duration(timing, "table_seconds"));
    return line;
}

void add_path(TextTable& table, const Json& result)
{
    const Json& path = result.at("path");
    const auto end = [&](const char* gid, const char* lid) {
        return fmt::format("GID {}, LID {}", text(path, gid), text(path, lid));
    };
    const std::string source = result.at("source").is_null() ? "" : text(result, "source");
    table.add({"from", end("sgid", "slid") + (source.empty() ? "" : " (" + source + ")")});
    table.add({"to", end("dgid", "dlid")});
    table.add({"path", fmt::format("P_Key {}, SL {}, MTU {}, {} Gb/s, packet lifetime {}",
                                   text(path, "pkey"), text(path, "sl"), text(path, "mtu_bytes"),
                                   text(path, "rate_gbps"), text(path, "packet_lifetime"))});
    static const Json usual = path_json<Json>({.reversible = true});
    std::vector<std::string> unusual;
    for (const char* field :
         {"service_id", "qos_class", "traffic_class", "flow_label", "hop_limit", "reversible"})
        if (path.at(field) != usual.at(field))
            unusual.push_back(fmt::format("{} {}", field, text(path, field)));
    if (!unusual.empty())
        table.add({"", join(unusual)});
    table.add({"time", time_text(result)});
}

Cell verdict(const Json& result)
{
    const Json& verify = result.at("verify");
    if (verify.at("matches") == true)
        return {"the SA agrees (" + duration(verify, "elapsed_seconds") + ")", Style::good};
    if (!verify.at("error").is_null())
        return {"not confirmed by the SA: " + text(verify.at("error"), "message"), Style::bad};
    return {"the SA differs: " +
                changes_text(verify.at("fields"), result.at("path"), verify.at("sa")),
            Style::bad};
}

void add_entry(TextTable& table, const Json& entry)
{
    const auto address = [](const Json& end) { return end.is_null() ? "-" : text(end, "address"); };
    const Json& destination = entry.at("destination");
    std::string line = fmt::format("{} -> {}", address(entry.at("source")), address(destination));
    if (destination.contains("pkey"))
        line += fmt::format(", P_Key {}, service ID {}", text(destination, "pkey"),
                            text(destination, "service_id"));
    else if (!destination.is_null())
        line += ", port " + text(destination, "port");
    table.add({{text(entry, "family"), Style::bold}, line});
    table.add({"  route", entry.at("route").is_null() ? Cell("none", Style::warning)
                                                      : Cell(path_summary(entry.at("route")))});
    if (const Json& header = entry.at("connect"); !header.is_null())
        table.add({"  connect", fmt::format("{} bytes: version {}, IPv{}, {} -> {}",
                                            text(header, "bytes").size() / 2,
                                            text(header, "version"), text(header, "ip_version"),
                                            text(header, "source"), text(header, "destination"))});
}

void show(const Json& result)
{
    const std::string destination = text(result, "destination");
    TextTable table("ll", "  ");
    if (const Json& error = result.at("error"); !error.is_null()) {
        std::string hint = "; 'resolve-cli explain' says why";
        if (control::looks_like_gid(control::parse_end(destination).value_or(control::End{})))
            hint = "; if this is a GID, write gid:" + destination;
        complain(fmt::format("{}: {}{}", destination, text(error, "message"), hint));
    } else {
        add_path(table, result);
    }
    if (result.contains("verify"))
        table.add({"verify", verdict(result)});
    if (result.contains("addrinfo")) {
        for (const Json& entry : result.at("addrinfo").at("entries"))
            add_entry(table, entry);
        if (const Json& error = result.at("addrinfo").at("error"); !error.is_null())
            table.add({"addrinfo", {text(error, "message"), Style::bad}});
    }
    if (table.size() > 0) {
        print_line(destination, Style::bold);
        print(table.render());
    }
}

bool succeeded(const Json& result)
{
    return result.at("error").is_null() &&
           (!result.contains("verify") || result.at("verify").at("matches") == true) &&
           (!result.contains("addrinfo") || result.at("addrinfo").at("error").is_null());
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
    // Connecting is no part of a lookup's time.
    if (options.timing)
        library.counters(0);

    Json results = Json::array();
    for (const std::string& destination : options.destinations) {
        results.push_back(look_up(library, options, destination));
        if (!options.json)
            show(results.back());
    }
    if (options.json)
        print_json({{"results", results}});
    return std::all_of(results.begin(), results.end(), succeeded) ? Exit::success : Exit::failure;
}

} // namespace ibr::cli
