// SPDX-License-Identifier: MIT
// Time without the C++ runtime: std::chrono's clocks live in libstdc++.
#pragma once

#include <chrono>
#include <ctime>

namespace ibr::client {

using Time = std::chrono::nanoseconds; // since the start of CLOCK_MONOTONIC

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

// A few milliseconds behind, but never a system call, whatever the machine's clock source.
inline Time coarse_now()
{
    return read_clock(CLOCK_MONOTONIC_COARSE);
}

} // namespace ibr::client
