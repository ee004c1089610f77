// SPDX-License-Identifier: MIT
// Text helpers for the readers of OpenSM's settings.
#include "words.hpp"

#include "text.hpp"

#include <algorithm>

namespace ibr::opensm {
namespace {

size_t longest_run(std::string_view text, std::string_view characters)
{
    size_t longest = 0;
    size_t run = 0;
    for (const char c : text) {
        run = characters.find(c) == std::string_view::npos ? 0 : run + 1;
        longest = std::max(longest, run);
    }
    return longest;
}

} // namespace

std::string_view trimmed(std::string_view text)
{
    const size_t first = text.find_first_not_of(white_space);
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(white_space) - first + 1);
}

std::vector<std::string_view> pieces(std::string_view text, char separator)
{
    std::vector<std::string_view> result;
    for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
        result.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    result.push_back(text);
    return result;
}

std::vector<std::string_view> words(std::string_view text, std::string_view separators)
{
    std::vector<std::string_view> result;
    for (size_t first = 0;
         (first = text.find_first_not_of(separators)) != std::string_view::npos;) {
        text.remove_prefix(first);
        result.push_back(text.substr(0, text.find_first_of(separators)));
        text.remove_prefix(result.back().size());
    }
    return result;
}

bool is_among(std::string_view word, std::string_view list)
{
    const auto members = words(list);
    return std::ranges::find(members, word) != members.end();
}

std::string shown_name(std::string_view name)
{
    constexpr std::string_view digits = "0123456789";
    const std::string lower = lower_case(name);
    const size_t hex_run = longest_run(lower, "0123456789abcdef");
    const bool is_plain =
        lower.size() <= 64 &&
        longest_run(lower, "abcdefghijklmnopqrstuvwxyz0123456789_-") == lower.size();
    const bool may_hold_number =
        hex_run >= 8 || (hex_run == lower.size() && (hex_run > 1 || lower < "a")) ||
        longest_run(lower, digits) > 2 || lower.find("0x") != std::string::npos ||
        lower.find_first_of(digits, lower.find("key")) != std::string::npos;
    return is_plain && !may_hold_number ? std::string(name) : "(name not shown)";
}

} // namespace ibr::opensm
