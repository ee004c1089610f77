// SPDX-License-Identifier: MIT
// Filters log messages by level and rate, and queues the rest.
#include "log.hpp"

#include "log_queue.hpp"
#include "text.hpp"

#include <array>

namespace ibr::log {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto rate_interval = std::chrono::seconds(10);
constexpr auto flush_limit = std::chrono::seconds(1);

// Each level has its own limit, so that many debug messages cannot suppress a warning.
struct RateLimit {
    unsigned allowance;
    Clock::time_point interval_start{};
    uint64_t count = 0;
};

struct State {
    LogLevel level = LogLevel::info;
    std::array<RateLimit, 4> limits = {{{200}, {200}, {200}, {10'000}}}; // in the order of LogLevel
    std::shared_ptr<Queue> queue = std::make_shared<Queue>();
};

State& state()
{
    static State instance;
    return instance;
}

} // namespace

void open(const std::string& file, bool has_stderr, const char* program)
{
    state().queue->open({file, has_stderr, program});
}

void flush()
{
    state().queue->flush(flush_limit);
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
    const auto emit = [level](std::string_view about, std::string_view line) {
        state().queue->push({level, printable(about), printable(line)});
    };
    RateLimit& limit = state().limits.at(static_cast<size_t>(level));
    if (const auto now = Clock::now(); now >= limit.interval_start + rate_interval) {
        if (limit.count > limit.allowance)
            emit({}, "suppressed " + count_text(limit.count - limit.allowance, "message"));
        limit.interval_start = now;
        limit.count = 0;
    }
    if (++limit.count <= limit.allowance)
        emit(port, text);
    else if (limit.count == limit.allowance + 1)
        emit({}, fmt::format("too many messages; suppressing those of this level for up to {} s",
                             rate_interval.count()));
}

} // namespace ibr::log
