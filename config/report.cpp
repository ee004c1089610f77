// SPDX-License-Identifier: MIT
// Formats errors and warnings, and suggests corrections.
#include "report.hpp"

#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace ibr::config {
namespace {

constexpr size_t max_quoted = 70;

std::string locate(std::string_view file, size_t line, std::string_view message)
{
    return printable(line == 0 ? fmt::format("{}: {}", file, message)
                               : fmt::format("{}:{}: {}", file, line, message));
}

size_t edit_distance(std::string_view from, std::string_view to)
{
    std::vector<size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char c : from) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i < row.size(); ++i) {
            const size_t replaced = diagonal + (c == to[i - 1] ? 0 : 1);
            diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
        }
    }
    return row.back();
}

} // namespace

std::string quote(std::string_view text)
{
    return fmt::format("'{}{}'", text.substr(0, max_quoted), text.size() > max_quoted ? "..." : "");
}

void fail(std::string_view file, size_t line, std::string_view message)
{
    throw Error(locate(file, line, message));
}

void Report::warn(size_t line, std::string_view message)
{
    if (++count_ <= max_warnings)
        warnings_.push_back(locate(file_, line, message));
}

void Report::finish()
{
    if (count_ > max_warnings)
        warnings_.push_back(
            locate(file_, 0, fmt::format("warnings not shown: {}", count_ - max_warnings)));
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates)
{
    std::string_view best;
    size_t best_distance = word.size() > 3 ? 3 : 2;
    for (const auto candidate : candidates) {
        const size_t gap =
            std::max(word.size(), candidate.size()) - std::min(word.size(), candidate.size());
        const size_t distance = gap < best_distance ? edit_distance(word, candidate) : gap;
        if (distance < best_distance) {
            best = candidate;
            best_distance = distance;
        }
    }
    return best;
}

} // namespace ibr::config
