// SPDX-License-Identifier: MIT
// The log levels and their names.
#pragma once

#include "text.hpp"

#include <algorithm>
#include <array>

namespace ibr {

enum class LogLevel : uint8_t { error, warning, info, debug };

inline constexpr std::array<std::string_view, 4> log_level_names = {"error", "warning", "info",
                                                                    "debug"};

inline std::optional<LogLevel> parse_log_level(std::string_view text)
{
    const auto* name = std::find(log_level_names.begin(), log_level_names.end(), lower_case(text));
    if (name == log_level_names.end())
        return std::nullopt;
    return static_cast<LogLevel>(name - log_level_names.begin());
}

inline std::string_view to_string(LogLevel level)
{
    return log_level_names.at(static_cast<size_t>(level));
}

} // namespace ibr
