// SPDX-License-Identifier: MIT
#include "log.hpp"

#include "text.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <syslog.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>
#include <unistd.h>

#include <array>

namespace ibr::log {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto rate_interval = std::chrono::seconds(10);

// Each level has its own allowance, so that chatter cannot silence a warning.
struct Channel {
    spdlog::level::level_enum spdlog_level;
    int priority;
    unsigned allowance;
    Clock::time_point interval_start{};
    uint64_t count = 0;
};

struct State {
    LogLevel level = LogLevel::info;
    bool to_journal = false;
    spdlog::logger logger{"ibresolved"};
    std::array<Channel, 4> channels = {{{spdlog::level::err, LOG_ERR, 200},
                                        {spdlog::level::warn, LOG_WARNING, 200},
                                        {spdlog::level::info, LOG_INFO, 200},
                                        {spdlog::level::debug, LOG_DEBUG, 10'000}}};
};

State& state()
{
    static State instance;
    return instance;
}

bool stderr_is_the_journal()
{
    const char* stream = getenv("JOURNAL_STREAM");
    struct stat status {};
    return stream && fstat(STDERR_FILENO, &status) == 0 &&
           fmt::format("{}:{}", status.st_dev, status.st_ino) == stream;
}

void emit(const Channel& channel, std::string_view port, std::string_view text)
{
    const std::string line = printable(port.empty() ? text : fmt::format("{}: {}", port, text));
    if (!state().to_journal) {
        state().logger.log(channel.spdlog_level, spdlog::string_view_t(line));
        return;
    }
    sd_journal_send("MESSAGE=%s", line.c_str(), "PRIORITY=%d", channel.priority,
                    "SYSLOG_IDENTIFIER=ibresolved", port.empty() ? nullptr : "IB_PORT=%s",
                    printable(port).c_str(), nullptr);
}

} // namespace

void open(const std::string& file, bool has_stderr)
{
    spdlog::logger& logger = state().logger;
    std::string problem;
    logger.sinks().clear();
    try {
        if (!file.empty())
            logger.sinks().push_back(std::make_shared<spdlog::sinks::basic_file_sink_st>(file));
    } catch (const spdlog::spdlog_ex& error) {
        problem = error.what();
    }
    state().to_journal = logger.sinks().empty() && (!has_stderr || stderr_is_the_journal());
    if (logger.sinks().empty())
        logger.sinks().push_back(std::make_shared<spdlog::sinks::stderr_sink_st>());
    logger.set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
    logger.set_level(spdlog::level::trace);
    logger.flush_on(spdlog::level::trace);
    if (!problem.empty())
        warning("not logging to a file: {}", problem);
}

void set_level(LogLevel level)
{
    state().level = level;
}

LogLevel level()
{
    return state().level;
}

void write(LogLevel level, std::string_view port, std::string_view text)
{
    if (level > state().level)
        return;
    Channel& channel = state().channels.at(static_cast<size_t>(level));
    if (const auto now = Clock::now(); now >= channel.interval_start + rate_interval) {
        if (channel.count > channel.allowance)
            emit(channel, {},
                 fmt::format("suppressed {} messages", channel.count - channel.allowance));
        channel.interval_start = now;
        channel.count = 0;
    }
    if (++channel.count <= channel.allowance)
        emit(channel, port, text);
    else if (channel.count == channel.allowance + 1)
        emit(channel, {},
             fmt::format("too many messages; suppressing those of this level for up to {} s",
                         rate_interval.count()));
}

} // namespace ibr::log
