// SPDX-License-Identifier: MIT
// Words a result of `query` for people, or picks one field of it for a script.
#include "query_result.hpp"

#include "formatting.hpp"

#include <map>

namespace ibr::cli {
namespace {

using control::PathFields;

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

// Such as "mlx5_0:1, interface ib0, P_Key index 0, GID index 0".
std::string local_end_text(const LocalEnd& end)
{
    std::vector<std::string> words;
    if (end.device && end.port_number)
        words.push_back(fmt::format("{}:{}", *end.device, *end.port_number));
    if (end.interface)
        words.push_back("interface " + *end.interface);
    if (end.pkey_index)
        words.push_back(fmt::format("P_Key index {}", *end.pkey_index));
    if (end.gid_index)
        words.push_back(fmt::format("GID index {}", *end.gid_index));
    return join(words);
}

void add_path(TextTable& table, const QueryResult& result, const PathFields& path)
{
    const auto end = [](const Gid& gid, Lid lid) {
        return fmt::format("GID {}, LID {}", to_string(gid), raw(lid));
    };
    if (const std::string port = local_end_text(result.local); !port.empty())
        table.add({"port", port});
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

// The fields of a result and its path that hold one value, by name. They are read from the JSON,
// so that --field and --json cannot disagree.
std::map<std::string, json::Value> scalar_fields(const QueryResult& result)
{
    constexpr int max_depth = 16;
    const auto object = json::Value::parse(json::to_text(result), max_depth);
    std::map<std::string, json::Value> fields;
    for (const json::Value& part : {object, object["path"]})
        for (const std::string& name : part.keys())
            if (name != "error" && !part[name].is_object())
                fields.emplace(name, part[name]);
    return fields;
}

} // namespace

void show(const QueryResult& result)
{
    const std::string& destination = result.destination;
    if (result.error)
        complain(failure_text(destination, *result.error));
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

void check_field_name(const std::string& name)
{
    const auto fields = scalar_fields({.path = PathFields{}});
    if (fields.contains(name))
        return;
    std::vector<std::string> names;
    names.reserve(fields.size());
    for (const auto& [known, value] : fields)
        names.push_back(known);
    throw Failure(Exit::usage, "usage",
                  fmt::format("'{}' is not a field; the fields are {}", name, join(names)));
}

bool is_local_field(const std::string& name)
{
    const FieldTexts fields = field_texts(LocalEnd{});
    return std::ranges::count(fields, name, &FieldTexts::value_type::first) > 0;
}

std::optional<std::string> field_of(const QueryResult& result, const std::string& name)
{
    if (!result.path) {
        complain(failure_text(result.destination, result.error.value_or(Problem{})));
        return std::nullopt;
    }
    if (result.verify && !result.verify->matches) {
        complain(result.destination + ": " + verdict(*result.verify, *result.path).text);
        return std::nullopt;
    }
    const json::Value value = scalar_fields(result).at(name);
    if (value.is_null()) {
        const bool is_hidden = is_local_field(name) && !result.local.device;
        complain(fmt::format("{}: the result has no {}{}", result.destination, name,
                             is_hidden ? ", because its adapter is not visible here" : ""));
        return std::nullopt;
    }
    return value.as_string() ? value.as_string() : value.as_json();
}

} // namespace ibr::cli
