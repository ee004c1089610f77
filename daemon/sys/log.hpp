// SPDX-License-Identifier: MIT
// For the loop's thread only.
#pragma once

#include "log_level.hpp"

#include <fmt/format.h>

#include <string>

namespace ibr::log {

// To the file if there is one and it opens; else to the journal if stderr leads there or nowhere;
// else to stderr. Calling it again reopens the file.
void open(const std::string& file, bool has_stderr);

void set_level(LogLevel level);
LogLevel level();

// Rate-limited, and escaped so that no text can forge a line. The port, if any, becomes the
// journal field IB_PORT.
void write(LogLevel level, std::string_view port, std::string_view text);

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args)
{
    write(LogLevel::error, {}, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args)
{
    write(LogLevel::warning, {}, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args)
{
    write(LogLevel::info, {}, fmt::format(format, std::forward<Args>(args)...));
}

} // namespace ibr::log
