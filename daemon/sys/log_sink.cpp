// SPDX-License-Identifier: MIT
// Formats a log message and writes it out.
#include "log_sink.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/pattern_formatter.h>
#include <sys/stat.h>
#include <syslog.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include <array>
#include <filesystem>

namespace ibr::log {
namespace {

// Both are in the order of LogLevel.
constexpr std::array journal_priorities = {LOG_ERR, LOG_WARNING, LOG_INFO, LOG_DEBUG};
constexpr std::array spdlog_levels = {spdlog::level::err, spdlog::level::warn, spdlog::level::info,
                                      spdlog::level::debug};

bool stderr_is_the_journal()
{
    const char* stream = getenv("JOURNAL_STREAM");
    struct stat status {};
    return stream && fstat(STDERR_FILENO, &status) == 0 &&
           fmt::format("{}:{}", status.st_dev, status.st_ino) == stream;
}

std::string line_of(const Message& message)
{
    return message.port.empty() ? message.text : message.port + ": " + message.text;
}

// The journal stamps an entry when it arrives, which may be much later than LOGGED_USEC.
bool send_to_journal(const Message& message, const char* program)
{
    const long long logged = message.time.time_since_epoch() / std::chrono::microseconds(1);
    return sd_journal_send("MESSAGE=%s", line_of(message).c_str(), "PRIORITY=%d",
                           journal_priorities.at(static_cast<size_t>(message.level)),
                           "SYSLOG_IDENTIFIER=%s", program, "LOGGED_USEC=%lld", logged,
                           message.port.empty() ? nullptr : "IB_PORT=%s", message.port.c_str(),
                           nullptr) >= 0;
}

} // namespace

Sink::Sink(const Destination& destination)
    : path_(destination.file), program_(destination.program),
      has_journal_(!destination.has_stderr || stderr_is_the_journal()),
      formatter_(std::make_unique<spdlog::pattern_formatter>("%Y-%m-%d %H:%M:%S.%e %l: %v"))
{
    if (path_.empty())
        return;
    std::error_code ignored; // open() will report the cause
    std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
    file_ = Fd(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666));
    if (!file_)
        warn_of_file("not logging to", errno);
}

Sink::~Sink() = default;

bool Sink::write(const Message& message)
{
    if (!file_)
        return write_without_file(message);
    const bool written = write_line(file_.get(), message);
    if (!std::exchange(file_is_failing_, !written) && !written)
        warn_of_file("cannot write to", errno);
    return written;
}

void Sink::warn_of_file(std::string_view problem, int error)
{
    write_without_file(
        {.level = LogLevel::warning,
         .text = fmt::format("{} {}: {}", problem, printable(path_), errno_text(error))});
}

bool Sink::write_without_file(const Message& message)
{
    return has_journal_ ? send_to_journal(message, program_) : write_line(STDERR_FILENO, message);
}

// spdlog's sinks use stdio. exit() flushes stdio's streams, so it would wait for a stalled one.
bool Sink::write_line(int fd, const Message& message)
{
    const std::string text = line_of(message);
    spdlog::memory_buf_t line;
    formatter_->format({message.time,
                        {},
                        {},
                        spdlog_levels.at(static_cast<size_t>(message.level)),
                        spdlog::string_view_t(text)},
                       line);
    for (size_t done = 0; done < line.size();) {
        const ssize_t count = ::write(fd, line.data() + done, line.size() - done);
        if (count <= 0)
            return false;
        done += static_cast<size_t>(count);
    }
    return true;
}

} // namespace ibr::log
