// SPDX-License-Identifier: MIT
// Reads OpenSM's route dump, which has a header for each source port and under it a row for each
// destination LID. A row names no GUID, so the GUIDs are filled in after the last header.
#include "formats.hpp"
#include "lines.hpp"
#include "report.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace ibr::config {
namespace {

struct Header {
    Guid guid;
    Lid lid;
};

// An unreachable LID has an MTU of zero.
using Row = RouteSeed::Row;

bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

std::optional<Lid> parse_lid(std::string_view text)
{
    const Lid lid{static_cast<uint16_t>(parse_number(text, max_unicast_lid).value_or(0))};
    return is_unicast(lid) ? std::optional(lid) : std::nullopt;
}

std::optional<Header> parse_header(std::string_view line)
{
    const std::string text = lower_case(line);
    Fields words = split(text, ",");
    if (words.size() > 1 && words[0] == "channel" && words[1] == "adapter")
        words.erase(words.begin());
    // Something must follow the LID, or the file may have been cut in the middle of it.
    if (words.size() < 6 || words[2] != "base" || words[3] != "lid" ||
        (words[0] != "adapter" && words[0] != "switch" && words[0] != "router"))
        return std::nullopt;
    const auto guid = parse_number(words[1], UINT64_MAX, 16);
    const auto lid = parse_lid(words[4]);
    return guid > 0U && lid ? std::optional(Header{Guid{*guid}, *lid}) : std::nullopt;
}

std::optional<Row> parse_row(const Fields& fields, size_t line, Report& report)
{
    const auto skip = [&](std::string_view field, std::string_view allowed) {
        report.warn(line, fmt::format("{} is not {}; the row is skipped", quote(field), allowed));
        return std::nullopt;
    };
    const bool unreachable = fields.size() == 2 && lower_case(fields[1]) == "unreachable";
    if (fields.size() != 4 && !unreachable) {
        report.warn(line, "expected 'LID : SL : MTU : RATE' or 'LID : UNREACHABLE'; the row is "
                          "skipped");
        return std::nullopt;
    }
    const auto lid = parse_lid(fields[0]);
    if (!lid)
        return skip(fields[0], "a unicast LID");
    if (unreachable)
        return Row{.lid = *lid};
    const auto sl = parse_number(fields[1], 15);
    if (!sl)
        return skip(fields[1], "an SL from 0 to 15");
    const auto mtu = static_cast<uint8_t>(parse_number(fields[2], 0x3f).value_or(0));
    if (mtu_bytes(mtu) == 0)
        return skip(fields[2], "an MTU code from 1 to 5");
    const auto rate = static_cast<uint8_t>(parse_number(fields[3], 0x3f).value_or(0));
    if (rate_mbps(rate) == 0)
        return skip(fields[3], "one of InfiniBand's rate codes");
    return Row{.lid = *lid, .sl = static_cast<uint8_t>(*sl), .mtu = mtu, .rate = rate};
}

// Maps each LID to the port that owns it. A LID has no owner if two ports claim it, or if its port
// claims two LIDs.
class Owners {
public:
    // False if the header contradicts an earlier one.
    bool add(const Header& header)
    {
        const auto [slot, is_new] = guids_.try_emplace(header.lid, header.guid);
        if (!is_new && slot->second == header.guid)
            return true;
        // Only a new LID adds a port, which bounds the memory.
        const auto port =
            is_new ? lids_.try_emplace(header.guid, header.lid).first : lids_.find(header.guid);
        if (is_new && port->second == header.lid)
            return true;
        slot->second = Guid{};
        if (port != lids_.end())
            guids_[port->second] = Guid{};
        return false;
    }

    [[nodiscard]] Guid of(Lid lid) const
    {
        const auto found = guids_.find(lid);
        return found == guids_.end() ? Guid{} : found->second;
    }

private:
    std::map<Lid, Guid> guids_;
    std::map<Guid, Lid> lids_;
};

class DumpReader {
public:
    DumpReader(std::span<const Guid> ports, Report& report) : report_(report)
    {
        for (const Guid port : ports)
            sections_[port];
    }

    void read(std::string_view line, size_t number)
    {
        // Nearly all of the file is other ports' rows. Skip those by their first character.
        const auto first = std::find_if(line.begin(), line.end(), [](char c) { return c > ' '; });
        if (!current_ && first != line.end() && is_digit(*first))
            return;
        const Fields fields = split(line, ":");
        if (fields.empty())
            return;
        if (!is_digit(fields.front().front()))
            read_header(line, number);
        else if (current_)
            read_row(fields, number);
    }

    std::vector<RouteSeed> seeds()
    {
        std::vector<RouteSeed> seeds;
        for (const auto& [port, section] : sections_) {
            if (section.lid == Lid{})
                report_.warn(0, fmt::format("no section is for port {}", to_string(port)));
            else if (owners_.of(section.lid) == port)
                seeds.push_back(seed_of(port, section));
        }
        return seeds;
    }

private:
    struct Section {
        Lid lid{};
        std::map<Lid, Row> rows;
    };

    void read_header(std::string_view line, size_t number)
    {
        const auto header = parse_header(line);
        after_bad_line_ = !header;
        if (!header) {
            report_.warn(number, "expected a row, or a header such as 'Switch 0xGUID, base LID 1, "
                                 "\"name\", port 0'; the line is skipped");
            return;
        }
        if (!owners_.add(*header))
            report_.warn(number, fmt::format("port {} with LID {} contradicts an earlier header; "
                                             "the paths of both are left out",
                                             to_string(header->guid), raw(header->lid)));
        const auto ours = sections_.find(header->guid);
        current_ = ours == sections_.end() ? nullptr : &ours->second;
        if (current_)
            current_->lid = header->lid;
    }

    void read_row(const Fields& fields, size_t number)
    {
        const auto row = parse_row(fields, number, report_);
        if (!row)
            return;
        auto& rows = current_->rows;
        // LIDs rise within a section. If they start again after an unreadable line, that line was
        // probably the next port's header.
        if (after_bad_line_ && (rows.empty() || row->lid <= rows.rbegin()->first)) {
            report_.warn(number, "these rows may be another port's, and are skipped");
            current_ = nullptr;
        } else if (Row& known = rows.try_emplace(row->lid, *row).first->second; known != *row) {
            report_.warn(number, fmt::format("LID {} has a different row above; both are left out",
                                             raw(row->lid)));
            known = {.lid = row->lid};
        }
    }

    RouteSeed seed_of(Guid port, const Section& section)
    {
        RouteSeed seed{port, section.lid};
        size_t unowned = 0;
        for (auto [lid, row] : section.rows) {
            if (row.mtu == 0)
                continue;
            row.guid = owners_.of(lid);
            if (row.guid == Guid{})
                ++unowned;
            else
                seed.rows.push_back(row);
        }
        if (unowned > 0)
            report_.warn(0, fmt::format("rows of port {} left out because their LID is not the "
                                        "base LID of exactly one header: {}",
                                        to_string(port), unowned));
        return seed;
    }

    Report& report_;
    Owners owners_;
    std::map<Guid, Section> sections_;
    Section* current_ = nullptr;
    bool after_bad_line_ = false;
};

} // namespace

std::vector<RouteSeed> read_routes(std::istream& input, std::string_view file,
                                   std::span<const Guid> ports, Warnings& warnings)
{
    Report report(file, warnings);
    LineReader lines(input, file);
    DumpReader dump(ports, report);
    while (const auto line = lines.next())
        dump.read(*line, lines.number());
    auto seeds = dump.seeds();
    report.finish();
    return seeds;
}

} // namespace ibr::config
