// SPDX-License-Identifier: MIT
// Parses, expands and folds host lists.
#include "hostlist.hpp"

#include "commands.hpp"
#include "control.hpp"
#include "lines.hpp"
#include "report.hpp"

#include <algorithm>

namespace ibr::cli {
namespace {

constexpr char digits[] = "0123456789";
constexpr size_t max_digits = 18;
constexpr size_t max_bytes = 128 << 20;
// A batch system's node file repeats each host for every core. So a list may have this many times
// more lines, and mentions of hosts, than it may have hosts.
constexpr size_t max_repeats = 16;
constexpr auto npos = std::string_view::npos;

[[noreturn]] void refuse(const std::string& message)
{
    throw Failure(Exit::usage, "bad_host_list", printable(message));
}

[[noreturn]] void refuse(std::string_view text, std::string_view problem)
{
    refuse(fmt::format("{} {}", config::quote(text), problem));
}

struct Range {
    uint64_t first = 0;
    uint64_t last = 0;
    size_t width = 0;
};

// Some text, and the numbers in the brackets after it, if any.
struct Part {
    std::string_view text;
    std::vector<Range> ranges;
};

bool is_number(std::string_view text)
{
    return !text.empty() && text.size() <= max_digits && text.find_first_not_of(digits) == npos;
}

uint64_t number(std::string_view text)
{
    return parse_number(text, UINT64_MAX).value();
}

// As in Slurm, every number is padded with zeros to the width of the first.
Range parse_range(std::string_view text)
{
    const size_t dash = text.find('-');
    const std::string_view first = text.substr(0, dash);
    const std::string_view last = dash == npos ? first : text.substr(dash + 1);
    if (!is_number(first) || !is_number(last))
        refuse(text, "is not a number of up to 18 digits, or a range such as 01-16");
    if (number(first) > number(last))
        refuse(text, "counts backwards");
    return {number(first), number(last), first.size()};
}

std::vector<Part> parse_pattern(std::string_view pattern)
{
    std::vector<Part> parts;
    size_t length = 0;
    for (std::string_view rest = pattern; !rest.empty();) {
        const size_t open = rest.find('[');
        const size_t close = rest.find(']');
        if ((open == npos) != (close == npos) || close < open || rest.find('[', open + 1) < close)
            refuse(pattern, "has brackets that do not pair up");
        Part& part = parts.emplace_back(Part{rest.substr(0, open)});
        length += part.text.size() + (open == npos ? 0 : 1);
        if (length > Address::max_name_length)
            refuse(pattern, "is longer than the 63 characters that a name may have");
        if (open == npos)
            break;
        for (const auto range : config::split(rest.substr(open + 1, close - open - 1), ","))
            part.ranges.push_back(parse_range(range));
        if (part.ranges.empty())
            refuse(pattern, "has empty brackets");
        rest.remove_prefix(close + 1);
    }
    return parts;
}

// The count stops at too_many, so it cannot overflow.
uint64_t count_hosts(const std::vector<Part>& parts, uint64_t too_many)
{
    uint64_t product = 1;
    for (const Part& part : parts) {
        uint64_t sum = part.ranges.empty() ? 1 : 0;
        for (const Range& range : part.ranges)
            sum = std::min(sum + (range.last - range.first + 1), too_many);
        product = std::min(product * sum, too_many);
    }
    return product;
}

template <typename Add>
void expand(std::span<const Part> parts, const std::string& prefix, const Add& add)
{
    if (parts.empty() || parts.front().ranges.empty()) {
        add(parts.empty() ? prefix : prefix + std::string(parts.front().text));
        return;
    }
    for (const Range& range : parts.front().ranges)
        for (uint64_t n = range.first; n <= range.last; ++n)
            expand(parts.subspan(1),
                   fmt::format("{}{}{:0{}}", prefix, parts.front().text, n, range.width), add);
}

// Open MPI's host files say how many ranks each host takes.
bool is_slot_count(std::string_view word)
{
    return word.starts_with("slots=") || word.starts_with("max_slots=") ||
           word.starts_with("max-slots=");
}

// Removes the number of ranks, which Slurm writes as "host*4" and MPICH as "host:4".
std::string_view without_count(std::string_view pattern)
{
    const size_t mark = pattern.find_first_of("*:");
    const bool has_count = mark != npos && mark > 0 && is_number(pattern.substr(mark + 1)) &&
                           !pattern.starts_with("lid:") && !pattern.starts_with("gid:");
    return has_count ? pattern.substr(0, mark) : pattern;
}

// This is stricter about names than the daemon is, to catch a file of the wrong kind.
bool is_destination(const std::string& host)
{
    const auto end = control::parse_end(host);
    if (!end || host.size() > Address::max_name_length)
        return false;
    const auto* address = std::get_if<Address>(&*end);
    return !address || !address->is_name() ||
           host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") == npos;
}

// The last number in a name, and what is on either side of it.
struct Numbered {
    std::string_view before;
    std::string_view number;
    std::string_view after;

    explicit Numbered(std::string_view name) : before(name)
    {
        const size_t end = name.find_last_of(digits) + 1;
        const size_t start = name.substr(0, end).find_last_not_of(digits) + 1;
        if (is_number(name.substr(start, end - start))) {
            before = name.substr(0, start);
            number = name.substr(start, end - start);
            after = name.substr(end);
        }
    }

    [[nodiscard]] bool is_like(const Numbered& other) const
    {
        return !number.empty() && !other.number.empty() && before == other.before &&
               after == other.after;
    }
};

std::string fold_numbers(std::span<const Numbered> names)
{
    std::string text;
    for (size_t first = 0, next = 0; first < names.size(); first = next) {
        const std::string_view start = names[first].number;
        while (next < names.size() &&
               names[next].number ==
                   fmt::format("{:0{}}", number(start) + (next - first), start.size()))
            ++next;
        text += fmt::format("{}{}", first == 0 ? "" : ",", start);
        if (next - first > 1)
            text += fmt::format("-{}", names[next - 1].number);
    }
    return text;
}

} // namespace

void HostList::add(std::string_view line)
{
    bytes_ += line.size() + 1;
    if (bytes_ > max_bytes || ++lines_ > max_repeats * max_hosts_)
        refuse("the host list is too long");

    // Spreadsheets add the quotes and semicolons.
    std::string list;
    for (const std::string_view word : config::split(line, "\"';"))
        if (!is_slot_count(word))
            list.append(lower_case(word)).push_back(',');

    size_t start = 0;
    bool in_brackets = false;
    for (size_t i = 0; i < list.size(); ++i) {
        in_brackets = list[i] == '[' || (in_brackets && list[i] != ']');
        if (list[i] != ',' || (in_brackets && i + 1 < list.size()))
            continue;
        if (i > start)
            add_pattern(without_count(std::string_view(list).substr(start, i - start)));
        start = i + 1;
    }
}

void HostList::add_pattern(std::string_view pattern)
{
    const std::vector<Part> parts = parse_pattern(pattern);
    const uint64_t count = count_hosts(parts, max_hosts_ + 1);
    if (count > max_hosts_)
        refuse(pattern, fmt::format("stands for more than {} hosts", max_hosts_));
    mentions_ += count;
    if (mentions_ > max_repeats * max_hosts_)
        refuse("the host list is too long");
    expand(parts, {}, [this](std::string host) { add_host(std::move(host)); });
}

void HostList::add_host(std::string host)
{
    if (seen_.contains(host))
        return;
    if (host.find('/') != npos)
        refuse(host, "is not a host; to read a file, use --file");
    if (!is_destination(host))
        refuse(host, fmt::format("is not {}", control::end_syntax));
    if (hosts_.size() == max_hosts_)
        refuse(fmt::format("the host list has more than {} hosts", max_hosts_));
    seen_.insert(hosts_.emplace_back(std::move(host)));
}

void HostList::read(std::istream& input, std::string_view file)
{
    config::LineReader lines(input, file);
    try {
        while (const auto line = lines.next())
            add(*line);
    } catch (const Failure& failure) {
        refuse(fmt::format("{}:{}: {}", file, lines.number(), failure.what()));
    } catch (const config::Error& error) {
        refuse(error.what());
    }
}

std::string fold(const std::vector<std::string>& hosts)
{
    const std::vector<Numbered> names(hosts.begin(), hosts.end());
    std::string text;
    for (size_t first = 0, next = 0; first < names.size(); first = next) {
        for (++next; next < names.size() && names[next].is_like(names[first]);)
            ++next;
        text += first == 0 ? "" : ",";
        if (next - first == 1)
            text += hosts[first];
        else
            text += fmt::format("{}[{}]{}", names[first].before,
                                fold_numbers(std::span(names).subspan(first, next - first)),
                                names[first].after);
    }
    return text;
}

} // namespace ibr::cli
