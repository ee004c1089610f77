// SPDX-License-Identifier: MIT
// The commands `cache`, `flush` and `verify`.
#include "control_client.hpp"
#include "destinations.hpp"
#include "formatting.hpp"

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

// Each entry takes one line, which keeps a large cache small and easy to search.
void print_cache_as_json(const Options& options, const CacheCommand& command)
{
    std::string paths;
    std::string addresses;
    call(options, command, [&](const ItemOf<CacheCommand>& item) {
        if (std::holds_alternative<UnknownItem>(item.value))
            return;
        std::string& lines = std::holds_alternative<PathItem>(item.value) ? paths : addresses;
        lines.append(lines.empty() ? "\n    " : ",\n    ").append(item.original.text);
    });
    for (const std::string_view piece : std::initializer_list<std::string_view>{
             "{\n  \"paths\": [", paths, "\n  ],\n  \"addresses\": [", addresses, "\n  ]\n}\n"})
        print(piece);
}

void print_cache_as_text(const Options& options, const CacheCommand& command)
{
    TextTable paths("llrlrrrrll");
    TextTable addresses("llllrl");
    paths.add_heading(
        {"PORT", "DESTINATION", "LID", "P_KEY", "SL", "MTU", "GB/S", "AGE", "ORIGIN", "NOTES"});
    addresses.add_heading({"PORT", "ADDRESS", "P_KEY", "GID", "AGE", "ORIGIN"});
    call(options, command, [&](const ItemOf<CacheCommand>& item) {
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
}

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
    for (const std::string& destination : destinations_of(options))
        command.destination = parse_end(destination).value();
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

Exit run(const Options& options, FlushCommand command)
{
    for (const std::string& destination : destinations_of(options))
        command.destination = parse_end(destination).value();
    const auto [result, original] = call(options, command);
    if (options.json)
        print_json(original);
    else
        print_line(fmt::format("Flushed {} and {}.", count_text(result.paths, "path"),
                               count_text(result.addresses, "address", "addresses")));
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
