// SPDX-License-Identifier: MIT
// The commands on the control socket, but for status.
#include "control_client.hpp"
#include "files.hpp"
#include "json.hpp"

#include <fmt/chrono.h>

namespace ibr::cli {
namespace {

Exit exit_for(const std::string& refusal)
{
    if (refusal == "not_permitted")
        return Exit::not_permitted;
    return refusal == "bad_request" || refusal == "no_such_port" ? Exit::usage : Exit::unreachable;
}

void add_if_given(Json& fields, const char* name, const std::string& value)
{
    if (!value.empty())
        fields[name] = value;
}

// Each command has only those of these options that the daemon takes with it.
Json request_for(const Options& options, const char* command)
{
    Json request{{"version", control::version}, {"command", command}};
    if (!options.ports.empty())
        request["ports"] = options.ports;
    if (!options.destinations.empty())
        request["destination"] = options.destinations.front();
    add_if_given(request, "source", options.source);
    add_if_given(request, "pkey", options.pkey);
    add_if_given(request, "service_id", options.service_id);
    add_if_given(request, "level", options.level);
    if (options.no_cache)
        request["no_cache"] = true;
    if (options.paths != options.addresses)
        request[options.paths ? "addresses" : "paths"] = false;
    return request;
}

Cell age(const Json& entry)
{
    return {duration(entry, "age_seconds"),
            entry.at("expired") == true ? Style::faint : Style::plain};
}

void add_cached_path(TextTable& table, const Json& entry)
{
    const Json& path = entry.at("path");
    const Json& query = entry.at("query");
    std::vector<std::string> notes;
    if (entry.at("expired") == true)
        notes.emplace_back("expired");
    if (!query.contains("pkey"))
        notes.emplace_back("any partition");
    for (const auto& field : query.items())
        if (field.key() != "dgid" && field.key() != "pkey")
            notes.push_back(fmt::format("for {} {}", field.key(), text(query, field.key())));
    table.add({text(entry, "port"), text(path, "dgid"), text(path, "dlid"), text(path, "pkey"),
               text(path, "sl"), text(path, "mtu_bytes"), text(path, "rate_gbps"), age(entry),
               text(entry, "origin"), join(notes)});
}

bool is_failure(const Json& request)
{
    return request.at("outcome") != "success" && !request.value("left_to_kernel", false);
}

std::string monitor_line(const Json& item)
{
    const double time = item.at("time").get<double>();
    const auto whole = static_cast<std::time_t>(time);
    std::tm local{};
    localtime_r(&whole, &local);
    const auto milliseconds = static_cast<int>((time - static_cast<double>(whole)) * 1000);
    const std::string line =
        styled(fmt::format("{:%T}.{:03}", local, milliseconds), Style::faint) + ' ';

    const std::string type = text(item, "type");
    if (type == "start")
        return line + "monitoring; lookups that the shared table answers are not seen\n";
    if (type == "lost")
        return line + styled(text(item, "count") + " lines lost", Style::warning) + '\n';
    if (type == "event")
        return line +
               styled(text(item, "port") + ": " + text(item, "text"),
                      item.at("level") == "warning" ? Style::warning : Style::bold) +
               '\n';
    if (type != "request")
        return {};
    std::string result = styled(text(item, "outcome"), is_failure(item) ? Style::bad : Style::good);
    if (!item.at("path").is_null())
        result = printable(path_summary(item.at("path")));
    std::string how = item.at("cached") == true ? "cached" : duration(item, "elapsed_seconds");
    if (item.at("stale") == true)
        how = styled("stale", Style::warning);
    return line + fmt::format("{} {}: {} ({})\n", printable(text(item, "from")),
                              printable(text(item, "destination")), result, how);
}

} // namespace

Json call(const Options& options, const char* command, const std::function<void(const Json&)>& item)
{
    ControlClient client(options, dump(request_for(options, command)));
    for (bool patient = false;; patient = command == std::string_view("monitor")) {
        Json line = Json::parse(client.read_line(patient), nullptr, false);
        if (!line.is_object())
            throw Failure(Exit::unreachable, "bad_reply", "the daemon's reply is not JSON");
        if (line.contains("result"))
            return std::move(line["result"]);
        if (line.contains("error")) {
            const std::string code = text(line["error"], "code");
            throw Failure(exit_for(code), code, text(line["error"], "message"));
        }
        if (item && line.contains("item"))
            item(line["item"]);
    }
}

Exit explain(const Options& options)
{
    const Json result = call(options, "explain");
    const Json& diagnosis = result.at("diagnosis");
    const Exit exit = diagnosis.is_null() ? Exit::success : Exit::failure;
    if (options.json) {
        print_json(result);
        return exit;
    }

    TextTable steps("rll");
    steps.add_heading({"AT", "STEP", "RESULT"});
    for (const Json& step : result.at("steps"))
        steps.add({duration(step, "at_seconds"), text(step, "stage"), text(step, "text")});
    if (steps.size() > 1)
        print(steps.render() + '\n');
    const std::string destination = text(result, "destination");
    if (diagnosis.is_null()) {
        print_line(destination + ": " + path_summary(result.at("path")), Style::good);
        if (result.at("stale") == true)
            print_line("The SA does not answer, so this path is served past its age.",
                       Style::warning);
    } else {
        print_line(fmt::format("{}: {} after {}", destination, text(result, "outcome"),
                               duration(result, "elapsed_seconds")),
                   Style::bad);
        print_line(text(diagnosis, "message"));
        print_line("Check:");
        for (const Json& check : diagnosis.at("checks"))
            print_line("  - " + check.get<std::string>());
    }
    if (const Json verdict = result.value("librdmacm", Json()); !verdict.is_null())
        print_line(text(verdict, "message"));
    return exit;
}

// Nothing is printed until all has come, so a pager cannot keep the daemon waiting.
Exit cache(const Options& options)
{
    std::string path_lines;
    std::string address_lines;
    TextTable paths("llrlrrrrll");
    TextTable addresses("llllrl");
    paths.add_heading(
        {"PORT", "DESTINATION", "LID", "P_KEY", "SL", "MTU", "GB/S", "AGE", "ORIGIN", "NOTES"});
    addresses.add_heading({"PORT", "ADDRESS", "P_KEY", "GID", "AGE", "ORIGIN"});
    call(options, "cache", [&](const Json& item) {
        const bool is_path = item.at("type") == "path";
        if (!is_path && item.at("type") != "address")
            return;
        if (std::string& lines = is_path ? path_lines : address_lines; options.json)
            lines.append(lines.empty() ? "\n    " : ",\n    ").append(dump(item));
        else if (is_path)
            add_cached_path(paths, item);
        else
            addresses.add({text(item, "port"), text(item, "address"), text(item, "pkey"),
                           text(item, "gid"), age(item), text(item, "origin")});
    });
    if (options.json) {
        for (const std::string_view piece : std::initializer_list<std::string_view>{
                 "{\n  \"paths\": [", path_lines, "\n  ],\n  \"addresses\": [", address_lines,
                 "\n  ]\n}\n"})
            print(piece);
        return Exit::success;
    }
    for (const TextTable* table : {&paths, &addresses})
        if (table->size() > 1)
            print(table->render() + '\n');
    print_line(fmt::format("{} and {}.", count_text(paths.size() - 1, "path"),
                           count_text(addresses.size() - 1, "address", "addresses")));
    return Exit::success;
}

Exit flush(const Options& options)
{
    const Json result = call(options, "flush");
    if (options.json)
        print_json(result);
    else
        print_line(fmt::format("Flushed {} and {}.", count_text(result.at("paths"), "path"),
                               count_text(result.at("addresses"), "address", "addresses")));
    return Exit::success;
}

Exit verify(const Options& options)
{
    Json differences = Json::array();
    TextTable table("llrll");
    table.add_heading({"PORT", "DESTINATION", "LID", "P_KEY", "THE SA SAYS"});
    Json result;
    {
        ProgressBar bar(true);
        result = call(options, "verify", [&](const Json& item) {
            if (item.at("type") == "progress")
                bar.show(item.at("done"), item.at("total"));
            if (!item.contains("cached"))
                return;
            const Json& cached = item.at("cached");
            if (options.json)
                differences.push_back(item);
            else
                table.add({text(item, "port"), text(cached, "dgid"), text(cached, "dlid"),
                           text(cached, "pkey"),
                           item.at("sa").is_null()
                               ? "no such path"
                               : changes_text(item.at("fields"), cached, item.at("sa"))});
        });
    }
    const Exit exit = result.at("same") == result.at("total") ? Exit::success : Exit::failure;
    if (options.json) {
        result["differences"] = std::move(differences);
        print_json(result);
        return exit;
    }
    if (table.size() > 1)
        print(table.render() + '\n');
    print_line(fmt::format("{}: {} confirmed, {} repaired, {} dropped.",
                           count_text(result.at("total"), "path"), text(result, "same"),
                           text(result, "changed"), text(result, "gone")),
               exit == Exit::success ? Style::good : Style::warning);
    for (const auto& cause : result.at("unchecked_causes").items())
        print_line(fmt::format("{} could not be checked: {}", dump(cause.value()), cause.key()),
                   Style::bad);
    return exit;
}

Exit monitor(const Options& options)
{
    call(options, "monitor", [&](const Json& item) {
        if (options.failures && item.at("type") == "request" && !is_failure(item))
            return;
        print(options.json ? dump(item) + '\n' : monitor_line(item));
        flush_output();
    });
    return Exit::success;
}

Exit metrics(const Options& options)
{
    std::string page = "# HELP ibresolved_up Whether the daemon answered resolve-cli.\n"
                       "# TYPE ibresolved_up gauge\n";
    try {
        page += "ibresolved_up 1\n" + text(call(options, "metrics"), "text");
    } catch (const Failure&) {
        // The last figures, left in place, would say that all is well.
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
        print_json({{"text", page}});
    else if (options.output.empty())
        print(page);
    return Exit::success;
}

Exit log_level(const Options& options)
{
    const Json result = call(options, "log-level");
    if (options.json)
        print_json(result);
    else
        print_line(text(result, "level"));
    return Exit::success;
}

Exit reload(const Options& options)
{
    const Json result = call(options, "reload");
    const bool reloaded = result.at("reloaded") == true;
    if (options.json) {
        print_json(result);
    } else {
        for (const Json& warning : result.at("warnings"))
            complain("warning: " + warning.get<std::string>());
        if (reloaded)
            print_line("Reloaded.");
        else
            complain("not reloaded, so the old settings stay: " + text(result, "problem"));
    }
    return reloaded ? Exit::success : Exit::failure;
}

} // namespace ibr::cli
