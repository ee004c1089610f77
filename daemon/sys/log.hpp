// SPDX-License-Identifier: MIT
// The daemon's log. Call it only from the event loop's thread. Another thread opens and writes the
// log, so only flush() ever waits.
#pragma once

#include "log_level.hpp"

#include <fmt/format.h>

#include <string>

namespace ibr::log {

// Logs to the file, if one is named and it opens. Otherwise the log goes to stderr, or to the
// journal if stderr is the journal or is gone. Calling it again reopens the file.
// The first call starts a thread, so make it after any fork() and after prepare_process().
void open(const std::string& file, bool has_stderr, const char* program = "ibresolved");

// Waits until every message is written, but for at most one second. Call it before exiting.
void flush();

void set_level(LogLevel level);
LogLevel level();

// Messages are rate-limited, and escaped so that no text can forge a line. The port, if any,
// becomes the journal field IB_PORT.
void write(LogLevel level, std::string_view port, std::string_view text);

// Logs a condition when it begins, and not again while it lasts.
class Condition {
public:
    void set(LogLevel level, std::string text)
    {
        if (text != text_)
            write(level, {}, text);
        text_ = std::move(text);
    }
    void clear() { text_.clear(); }

private:
    std::string text_;
};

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
