// SPDX-License-Identifier: MIT
// Parses, counts and expands one pattern of a host list.
#include "host_pattern.hpp"

#include "commands.hpp"
#include "lines.hpp"
#include "report.hpp"

#include <algorithm>

namespace ibr::cli {

bool is_host_number(std::string_view text)
{
    return !text.empty() && text.size() <= max_host_digits &&
           text.find_first_not_of(decimal_digits) == std::string_view::npos;
}

uint64_t host_number(std::string_view text)
{
    return parse_number(text, UINT64_MAX).value();
}

void refuse_hosts(const std::string& message)
{
    throw Failure(Exit::usage, "bad_host_list", printable(message));
}

void refuse_hosts(std::string_view text, std::string_view problem)
{
    refuse_hosts(fmt::format("{} {}", config::quote(text), problem));
}

// As in Slurm, every number is padded with zeros to the width of the first.
HostPattern::Range HostPattern::parse_range(std::string_view text)
{
    constexpr auto npos = std::string_view::npos;
    const size_t dash = text.find('-');
    const size_t slash = text.find('/', dash);
    const std::string_view first = text.substr(0, dash);
    const std::string_view last = dash == npos ? first : text.substr(0, slash).substr(dash + 1);
    const std::string_view step = slash == npos ? "1" : text.substr(slash + 1);
    if (!is_host_number(first) || !is_host_number(last) || !is_host_number(step))
        refuse_hosts(text,
                     "is not a number of up to 18 digits, or a range such as 01-16 or 01-16/2");
    if (host_number(first) > host_number(last))
        refuse_hosts(text, "counts backwards");
    if (host_number(step) == 0)
        refuse_hosts(text, "counts in steps of 0");
    return {host_number(first), host_number(last), host_number(step), first.size()};
}

HostPattern::HostPattern(std::string_view text)
{
    constexpr auto npos = std::string_view::npos;
    size_t length = 0;
    for (std::string_view rest = text; !rest.empty();) {
        const size_t open = rest.find('[');
        const size_t close = rest.find(']');
        if ((open == npos) != (close == npos) || close < open || rest.find('[', open + 1) < close)
            refuse_hosts(text, "has brackets that do not pair up");
        Part& part = parts_.emplace_back(Part{rest.substr(0, open)});
        length += part.text.size() + (open == npos ? 0 : 1);
        if (length > Address::max_name_length)
            refuse_hosts(text, "is longer than the 63 characters that a name may have");
        if (open == npos)
            break;
        for (const auto range : config::split(rest.substr(open + 1, close - open - 1), ","))
            part.ranges.push_back(parse_range(range));
        if (part.ranges.empty())
            refuse_hosts(text, "has empty brackets");
        rest.remove_prefix(close + 1);
    }
}

uint64_t HostPattern::count(uint64_t too_many) const
{
    uint64_t product = 1;
    for (const Part& part : parts_) {
        uint64_t sum = part.ranges.empty() ? 1 : 0;
        for (const Range& range : part.ranges)
            sum = std::min(sum + (range.last - range.first) / range.step + 1, too_many);
        product = std::min(product * sum, too_many);
    }
    return product;
}

void HostPattern::expand(size_t index, const std::string& prefix,
                         const std::function<void(std::string)>& add) const
{
    if (index == parts_.size()) {
        add(prefix);
        return;
    }
    const Part& part = parts_[index];
    if (part.ranges.empty())
        add(prefix + std::string(part.text));
    for (const Range& range : part.ranges)
        for (uint64_t n = range.first; n <= range.last; n += range.step)
            expand(index + 1, fmt::format("{}{}{:0{}}", prefix, part.text, n, range.width), add);
}

} // namespace ibr::cli
