// SPDX-License-Identifier: MIT
// Folds names into a host list.
#include "host_pattern.hpp"
#include "hostlist.hpp"

#include <fmt/format.h>

#include <span>

namespace ibr::cli {
namespace {

// The last number in a name, and what is on either side of it.
struct Numbered {
    std::string_view before;
    std::string_view number;
    std::string_view after;

    explicit Numbered(std::string_view name) : before(name)
    {
        const size_t end = name.find_last_of(decimal_digits) + 1;
        const size_t start = name.substr(0, end).find_last_not_of(decimal_digits) + 1;
        if (is_host_number(name.substr(start, end - start))) {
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
                   fmt::format("{:0{}}", host_number(start) + (next - first), start.size()))
            ++next;
        text += fmt::format("{}{}", first == 0 ? "" : ",", start);
        if (next - first > 1)
            text += fmt::format("-{}", names[next - 1].number);
    }
    return text;
}

} // namespace

std::string fold(const std::vector<std::string>& hosts)
{
    const std::vector<Numbered> names(hosts.begin(), hosts.end());
    std::string text;
    for (size_t first = 0, next = 0; first < names.size(); first = next) {
        for (++next; next < names.size() && names[next].is_like(names[first]);)
            ++next;
        text += first == 0 ? "" : ",";
        // A number without brackets would be read as a count of ranks.
        if (next - first == 1 && !looks_like_count(hosts[first]))
            text += hosts[first];
        else
            text += fmt::format("{}[{}]{}", names[first].before,
                                fold_numbers(std::span(names).subspan(first, next - first)),
                                names[first].after);
    }
    return text;
}

} // namespace ibr::cli
