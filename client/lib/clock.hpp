// SPDX-License-Identifier: MIT
// Time without the C++ runtime: std::chrono's clocks live in libstdc++.
#pragma once

#include <chrono>
#include <ctime>

namespace ibr::client {

using Time = std::chrono::nanoseconds; // since the start of CLOCK_MONOTONIC

inline constexpr Time never = Time::max();

inline timespec to_timespec(Time time)
{
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
    return {static_cast<time_t>(seconds.count()), static_cast<long>((time - seconds).count())};
}

inline Time read_clock(clockid_t clock)
{
    timespec time{};
    clock_gettime(clock, &time);
    return std::chrono::seconds{time.tv_sec} + Time{time.tv_nsec};
}

inline Time now()
{
    return read_clock(CLOCK_MONOTONIC);
}

// This clock is a few milliseconds behind, but reading it is never a system call, whatever the
// machine's clock source is.
inline Time coarse_now()
{
    return read_clock(CLOCK_MONOTONIC_COARSE);
}

} // namespace ibr::client
