// SPDX-License-Identifier: MIT
// The commands `cache`, `flush` and `verify`.
#include "control_client.hpp"
#include "formatting.hpp"
#include "selection.hpp"

#include <unordered_set>

namespace ibr::cli {
namespace {

using namespace control;

Cell age_cell(const CacheEntry& entry)
{
    return {duration_text(entry.age_seconds), entry.expired ? Style::faint : Style::plain};
}

void add_row(TextTable& table, const PathItem& item)
{
    std::vector<std::string> notes;
    if (item.entry.expired)
        notes.emplace_back("expired");
    if (!item.query.pkey)
        notes.emplace_back("any partition");
    QueryFields constraints = item.query;
    constraints.dgid.reset();
    constraints.pkey.reset();
    for (const auto& [name, text] : field_texts(constraints))
        if (!text.empty())
            notes.push_back(fmt::format("for {} {}", name, text));
    const PathFields& path = item.path;
    table.add({item.entry.port, to_string(path.dgid), field_text(path.dlid), to_string(path.pkey),
               field_text(path.sl), field_text(path.mtu_bytes), field_text(path.rate_gbps),
               age_cell(item.entry), item.entry.origin, join(notes)});
}

void add_row(TextTable& table, const AddressItem& item)
{
    table.add({item.entry.port, item.address, to_string(item.pkey), to_string(item.gid),
               age_cell(item.entry), item.entry.origin});
}

// What tells an entry from all others.
std::string identity_of(const ItemOf<CacheCommand>& item)
{
    if (const auto* path = std::get_if<PathItem>(&item.value))
        return path->entry.port + json::to_text(path->query);
    const auto& address = std::get<AddressItem>(item.value);
    return fmt::format("{} {} {}", address.entry.port, address.address, address.pkey.value);
}

// Gives each path and address once, although the destinations of two requests may share a port.
Unmatched list_cache(const Options& options, CacheCommand command,
                     const std::function<void(const ItemOf<CacheCommand>&)>& on_item)
{
    std::unordered_set<std::string> listed;
    return select_destinations(options, [&](const auto& one, const auto& several) {
        command.destination = one;
        command.destinations = several;
        Matches matches;
        matches.misses =
            call(options, command, [&](const ItemOf<CacheCommand>& item) {
                if (std::holds_alternative<UnknownItem>(item.value))
                    return;
                matches.any = true;
                if (options.destinations.empty() || listed.insert(identity_of(item)).second)
                    on_item(item);
            }).value;
        return matches;
    });
}

// Each entry takes one line, which keeps a large cache small and easy to search.
void print_cache_as_json(const Options& options, const CacheCommand& command)
{
    std::string paths;
    std::string addresses;
    const Unmatched unmatched = list_cache(options, command, [&](const ItemOf<CacheCommand>& item) {
        std::string& lines = std::holds_alternative<PathItem>(item.value) ? paths : addresses;
        lines.append(lines.empty() ? "\n    " : ",\n    ").append(item.original.text);
    });
    std::string misses;
    json::for_each_field(unmatched, [&](std::string_view name, const auto& list) {
        if (list)
            misses += fmt::format(",\n  \"{}\": {}", name, json::to_text(*list));
    });
    for (const std::string_view piece : std::initializer_list<std::string_view>{
             "{\n  \"paths\": [", paths, "\n  ],\n  \"addresses\": [", addresses, "\n  ]", misses,
             "\n}\n"})
        print(piece);
}

void print_cache_as_text(const Options& options, const CacheCommand& command)
{
    TextTable paths("llrlrrrrll");
    TextTable addresses("llllrl");
    paths.add_heading(
        {"PORT", "DESTINATION", "LID", "P_KEY", "SL", "MTU", "GB/S", "AGE", "ORIGIN", "NOTES"});
    addresses.add_heading({"PORT", "ADDRESS", "P_KEY", "GID", "AGE", "ORIGIN"});
    const Unmatched unmatched = list_cache(options, command, [&](const ItemOf<CacheCommand>& item) {
        if (const auto* path = std::get_if<PathItem>(&item.value))
            add_row(paths, *path);
        else if (const auto* address = std::get_if<AddressItem>(&item.value))
            add_row(addresses, *address);
    });
    for (const TextTable* table : {&paths, &addresses})
        if (table->size() > 1)
            print(table->render() + '\n');
    print_line(fmt::format("{} and {}.", count_text(paths.size() - 1, "path"),
                           count_text(addresses.size() - 1, "address", "addresses")));
    complain_of(unmatched);
}

// What `flush --json` prints.
struct FlushReport {
    uint64_t paths = 0;
    uint64_t addresses = 0;
    Omittable<uint64_t> set_aside;
    Inline<Unmatched> unmatched;
    JSON_FIELDS(paths, addresses, set_aside, unmatched)
};

// What `verify --json` prints.
struct VerifyReport {
    Inline<json::Text> result;
    std::vector<json::Text> differences;
    JSON_FIELDS(result, differences)
};

void add_row(TextTable& table, const Difference& item)
{
    const PathFields& cached = item.cached;
    table.add({item.port, to_string(cached.dgid), field_text(cached.dlid), to_string(cached.pkey),
               item.sa ? changes_text(item.fields, field_texts(cached), field_texts(*item.sa))
                       : "no such path"});
}

} // namespace

// Nothing is printed until the whole reply has come, so a pager cannot keep the daemon waiting.
Exit run(const Options& options, CacheCommand command)
{
    // The daemon lists both kinds by default, so --paths has to turn the addresses off.
    if (command.paths && !command.addresses)
        command.addresses = false;
    else if (command.addresses && !command.paths)
        command.paths = false;
    if (options.json)
        print_cache_as_json(options, command);
    else
        print_cache_as_text(options, command);
    return Exit::success;
}

// It succeeds even if nothing matched. Scripts flush a host on every node, and most have no path to
// it.
Exit run(const Options& options, FlushCommand command)
{
    FlushReport report;
    report.unmatched = {select_destinations(options, [&](const auto& one, const auto& several) {
        command.destination = one;
        command.destinations = several;
        const FlushResult result = call(options, command).value;
        report.paths += result.paths;
        report.addresses += result.addresses;
        if (result.set_aside)
            report.set_aside = report.set_aside.value_or(0) + *result.set_aside;
        return Matches{result.paths + result.addresses > 0, result.misses};
    })};
    if (options.json) {
        print_json(report);
        return Exit::success;
    }
    print_line(fmt::format("Flushed {} and {}.", count_text(report.paths, "path"),
                           count_text(report.addresses, "address", "addresses")));
    if (report.set_aside)
        print_line(fmt::format("The fabric map is set aside for {} until a later lease.",
                               count_text(*report.set_aside, "destination")));
    complain_of(report.unmatched);
    return Exit::success;
}

Exit run(const Options& options, const VerifyCommand& command)
{
    VerifyReport report;
    TextTable table("llrll");
    table.add_heading({"PORT", "DESTINATION", "LID", "P_KEY", "THE SA SAYS"});
    std::optional<ProgressBar> bar(std::in_place, true);
    const auto [result, original] = call(options, command, [&](const ItemOf<VerifyCommand>& item) {
        const auto* unknown = std::get_if<UnknownVerifyItem>(&item.value);
        if (const auto* progress = std::get_if<ProgressItem>(&item.value))
            bar->show(progress->done, progress->total);
        else if (options.json && (!unknown || unknown->cached))
            report.differences.push_back(item.original);
        else if (const auto* changed = std::get_if<ChangedItem>(&item.value))
            add_row(table, *changed);
        else if (const auto* gone = std::get_if<GoneItem>(&item.value))
            add_row(table, *gone);
    });
    bar.reset();

    const Exit exit = result.same == result.total ? Exit::success : Exit::failure;
    if (options.json) {
        report.result = {original};
        print_json(report);
        return exit;
    }
    if (table.size() > 1)
        print(table.render() + '\n');
    print_line(fmt::format("{}: {} confirmed, {} repaired, {} dropped.",
                           count_text(result.total, "path"), result.same, result.changed,
                           result.gone),
               exit == Exit::success ? Style::good : Style::warning);
    for (const auto& [cause, count] : result.unchecked_causes.by_name)
        print_line(fmt::format("{} could not be checked: {}", count, cause), Style::bad);
    return exit;
}

} // namespace ibr::cli
