// SPDX-License-Identifier: MIT
// Understands a policy that has one keyword on each line, as OpenSM's manual writes it.
//
// OpenSM's grammar allows other layouts. They are reported as unclear, so that no rule can hide. A
// file that OpenSM rejects leaves it with no policy, so forgiving more than OpenSM is mostly safe.
#include "qos_policy.hpp"

#include "text.hpp"
#include "words.hpp"

#include <algorithm>
#include <cstdlib>

namespace ibr::opensm {
namespace {

using Ranges = std::vector<fabric::Range>;

struct PolicySection {
    std::string_view name;
    std::string_view parent;
    std::string_view harmless_fields;
};

// A level gives the same values to every path that it applies to.
constexpr PolicySection policy_sections[] = {
    {"port-groups", "", ""},
    {"port-group", "port-groups", "name node-type partition pkey port-guid port-name"},
    {"qos-levels", "", ""},
    {"qos-level", "qos-levels", "name path-bits pkey"},
    {"qos-match-rules", "", ""},
    {"qos-match-rule", "qos-match-rules", "pkey qos-level-name"},
    {"qos-setup", "", ""},
    {"sl2vl-tables", "qos-setup", ""},
    {"sl2vl-scope", "sl2vl-tables", "across across-from across-to from group to"},
    {"vlarb-tables", "qos-setup", ""},
    {"vlarb-scope", "vlarb-tables", "across group vl-high-limit vlarb-high vlarb-low"},
    {"qos-ulps", "", ""},
};

// A protocol's service ID is its base plus a port number.
struct Ulp {
    std::string_view name;
    uint64_t base;
    fabric::Range default_ports;
};

constexpr Ulp ulps_with_ports[] = {
    {"sdp", 0x1'0000, {0, UINT16_MAX}},
    {"rds", 0x106'0000, {18'634, 18'634}},
    {"iser", 0x106'0000, {3'260, 3'260}},
};

std::optional<uint64_t> policy_number(std::string_view text)
{
    text = trimmed(text);
    if (!parse_number(text, UINT64_MAX))
        return std::nullopt;
    // To OpenSM, a leading zero means octal.
    return std::strtoull(std::string(text).c_str(), nullptr, 0);
}

std::optional<Ranges> policy_ranges(std::string_view text)
{
    Ranges ranges;
    for (const std::string_view item : pieces(text, ',')) {
        const auto ends = pieces(item, '-');
        const auto first = policy_number(ends.front());
        const auto last = policy_number(ends.back());
        if (ends.size() > 2 || !first || !last)
            return std::nullopt;
        ranges.push_back({std::min(*first, *last), std::max(*first, *last)});
    }
    return ranges;
}

bool add_ranges(Ranges& all, const std::optional<Ranges>& more, uint64_t base = 0)
{
    if (!more)
        return false;
    for (const fabric::Range& range : *more) {
        if (base != 0 && range.last > UINT16_MAX)
            return false;
        all.push_back({base + range.first, base + range.last});
    }
    return true;
}

// Returns nothing if a quotation is left open, since OpenSM would continue it on the next line.
std::optional<std::string_view> without_comment(std::string_view line)
{
    bool quoted = false;
    size_t end = 0;
    for (; end < line.size() && (quoted || line[end] != '#'); ++end)
        if (line[end] == '"')
            quoted = !quoted;
    if (quoted)
        return std::nullopt;
    return trimmed(line.substr(0, end));
}

// OpenSM finds keywords even in the middle of a name.
bool ends_a_section(std::string_view value)
{
    return std::ranges::any_of(policy_sections, [&](const PolicySection& section) {
        return value.find("end-" + std::string(section.name)) != std::string_view::npos;
    });
}

// The functions that return a bool say whether they understood.
class PolicyReader {
public:
    QosPolicy read(std::string_view text)
    {
        for (const std::string_view line : pieces(text, '\n')) {
            ++line_;
            const auto content = without_comment(line);
            if (!content || !(content->empty() || read_line(*content)))
                note(policy_.unclear_line, line_);
        }
        if (!open_.empty())
            note(policy_.unclear_line, open_.back().line);
        policy_.named.normalise();
        return policy_;
    }

private:
    struct OpenSection {
        const PolicySection* section;
        size_t line;
    };

    static void note(size_t& first, size_t line)
    {
        if (first == 0)
            first = line;
    }

    [[nodiscard]] std::string_view section() const
    {
        return open_.empty() ? "" : open_.back().section->name;
    }

    bool read_line(std::string_view text)
    {
        const size_t colon = text.find(':');
        if (colon == std::string_view::npos)
            return open_or_close(text);
        const std::string_view key = trimmed(text.substr(0, colon));
        const std::string_view value = text.substr(colon + 1);
        if (section() == "qos-ulps")
            return read_ulp(key) && policy_number(value);
        return !open_.empty() && read_field(key, value);
    }

    bool open_or_close(std::string_view word)
    {
        if (!open_.empty() && word.starts_with("end-") && word.substr(4) == section()) {
            open_.pop_back();
            return true;
        }
        const auto* found = std::ranges::find(policy_sections, word, &PolicySection::name);
        if (found == std::end(policy_sections) || found->parent != section())
            return false;
        open_.push_back({found, line_});
        return true;
    }

    bool read_field(std::string_view key, std::string_view value)
    {
        if (key == "use") // OpenSM looks for no keywords in a description
            return true;
        if (section() == "qos-match-rule") {
            if (key == "source" || key == "destination") {
                note(policy_.ports_line, line_);
                return true;
            }
            if (key == "service-id")
                return add_ranges(policy_.named.service_ids, policy_ranges(value));
            if (key == "qos-class")
                return add_ranges(policy_.named.qos_classes, policy_ranges(value));
            if (value.find(':') != std::string_view::npos) // a second field
                return false;
        }
        if (section() == "qos-level" && is_among(key, "mtu-limit packet-life rate-limit sl"))
            return policy_number(value).has_value();
        // Upstream ignores this table, but a vendor's build may drop an SL by it on some links.
        if (section() == "sl2vl-scope" && key == "sl2vl-table")
            return std::ranges::all_of(pieces(value, ','), [](std::string_view vl) {
                return policy_number(vl).value_or(15) < 15;
            });
        return is_among(key, open_.back().section->harmless_fields) && !ends_a_section(value);
    }

    // The text is like "sdp" or "sdp, port-num 1-5, 9". Only the protocol may be in any case.
    bool read_ulp(std::string_view text)
    {
        const size_t comma = text.find(',');
        const bool is_bare = comma == std::string_view::npos;
        const std::string name = lower_case(trimmed(text.substr(0, comma)));
        const std::string_view rest = is_bare ? "" : trimmed(text.substr(comma + 1));
        const std::string_view criterion = rest.substr(0, rest.find_first_of(" \t0123456789"));
        const auto ranges = policy_ranges(rest.substr(criterion.size()));

        if (name == "srp" || criterion.ends_with("port-guid")) {
            note(policy_.ports_line, line_);
            return true;
        }
        Ranges& service_ids = policy_.named.service_ids;
        for (const Ulp& ulp : ulps_with_ports) {
            if (name == ulp.name && is_bare)
                return add_ranges(service_ids, Ranges{ulp.default_ports}, ulp.base);
            if (name == ulp.name)
                return criterion == "port-num" && add_ranges(service_ids, ranges, ulp.base);
        }
        if (is_bare)
            return name == "default" || name == "ipoib";
        if (criterion == "pkey")
            return (name == "any" || name == "ipoib") && ranges;
        return name == "any" && criterion == "service-id" && add_ranges(service_ids, ranges);
    }

    QosPolicy policy_;
    std::vector<OpenSection> open_;
    size_t line_ = 0;
};

} // namespace

QosPolicy read_qos_policy(std::string_view text)
{
    if (text.starts_with(byte_order_mark))
        text.remove_prefix(byte_order_mark.size());
    return PolicyReader().read(text);
}

void add_named(fabric::NamedByQos& all, const fabric::NamedByQos& more)
{
    add_ranges(all.service_ids, more.service_ids);
    add_ranges(all.qos_classes, more.qos_classes);
    all.normalise();
}

} // namespace ibr::opensm
