// SPDX-License-Identifier: MIT
// Reads ibacm's hosts file of `address GID` lines. It may have Scalable SA's extra columns and
// [pkey=...] sections.
#include "endpoints.hpp"
#include "formats.hpp"
#include "lines.hpp"
#include "port_gid.hpp"
#include "report.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

namespace ibr::config {
namespace {

constexpr size_t max_hosts = 2'000'000;

struct Entry {
    Host host;
    size_t line;
};

// A deque grows without holding two copies of a large file.
using Entries = std::deque<Entry>;

std::optional<Pkey> parse_section(std::string_view line)
{
    const Fields words = split(line, "[=]");
    if (line.substr(0, line.find('#')).find(']') == std::string_view::npos)
        return std::nullopt;
    if (words.empty())
        return Pkey{};
    return words.size() == 2 && lower_case(words[0]) == "pkey" ? parse_pkey(words[1])
                                                               : std::nullopt;
}

std::optional<Host> parse_host(const Fields& fields, Pkey pkey, size_t line, Report& report)
{
    // The QPN and the flags are ignored. They must be numbers, or the line may hold a second GID.
    const auto is_number = [](auto field) { return parse_number(field, 0xffffff, 16).has_value(); };
    if (fields.size() < 2 || fields.size() > 4 ||
        !std::all_of(fields.begin() + 2, fields.end(), is_number)) {
        report.warn(line, "expected 'address GID [QPN [flags]]'; the line is skipped");
        return std::nullopt;
    }
    const auto skip = [&](std::string_view field, std::string_view allowed) {
        report.warn(line, fmt::format("{} is not {}; the line is skipped", quote(field), allowed));
        return std::nullopt;
    };
    auto address = parse_address(fields[0]);
    if (!address)
        return skip(fields[0], allowed_address);
    const auto gid = parse_port_gid(fields[1]);
    if (!gid)
        return skip(fields[1], "a port's GID: " + why_not_port_gid(fields[1]));
    return Host{std::move(*address), *gid, pkey};
}

bool comes_before(const Entry& a, const Entry& b)
{
    if (const auto order = a.host.address <=> b.host.address; std::is_neq(order))
        return std::is_lt(order);
    return std::pair(a.host.pkey.partition(), a.line) < std::pair(b.host.pkey.partition(), b.line);
}

bool same_partition(const Entry& a, const Entry& b)
{
    return a.host.pkey.partition() == b.host.pkey.partition();
}

bool contradict(const Entry& a, const Entry& b)
{
    return same_partition(a, b) && a.host.gid != b.host.gid;
}

// Leaves out an address that has two GIDs in one partition, since either could be wrong. Its
// other entries go too. Otherwise an entry for all partitions would answer in place of the two.
std::vector<Host> without_conflicts(Entries entries, Report& report)
{
    std::sort(entries.begin(), entries.end(), comes_before);
    std::vector<Host> hosts;
    hosts.reserve(entries.size());
    while (!entries.empty()) {
        const auto first = entries.begin();
        const auto last = std::find_if(first, entries.end(), [&](const Entry& entry) {
            return entry.host.address != first->host.address;
        });
        if (const auto clash = std::adjacent_find(first, last, contradict); clash != last)
            report.warn(clash[1].line,
                        fmt::format("{} has GID {} here and {} on line {}; the address is left out",
                                    to_string(clash->host.address), to_string(clash[1].host.gid),
                                    to_string(clash->host.gid), clash->line));
        else
            std::for_each(first, std::unique(first, last, same_partition),
                          [&](Entry& entry) { hosts.push_back(std::move(entry.host)); });
        entries.erase(first, last);
    }
    return hosts;
}

} // namespace

std::vector<Host> read_hosts(std::istream& input, std::string_view file, Warnings& warnings)
{
    Report report(file, warnings);
    LineReader lines(input, file);
    Entries entries;
    std::optional<Pkey> section = Pkey{};
    while (const auto line = lines.next()) {
        const Fields fields = split(*line);
        if (fields.empty())
            continue;
        if (fields.front().starts_with('[')) {
            section = parse_section(*line);
            if (!section)
                report.warn(lines.number(), "expected '[pkey=HEX]' or '[]'; the lines up to the "
                                            "next section are skipped");
        } else if (section) {
            if (auto host = parse_host(fields, *section, lines.number(), report))
                entries.push_back({std::move(*host), lines.number()});
        }
        if (entries.size() > max_hosts)
            fail(file, lines.number(), fmt::format("a hosts file can have {} entries", max_hosts));
    }
    auto hosts = without_conflicts(std::move(entries), report);
    report.finish();
    return hosts;
}

} // namespace ibr::config
