// SPDX-License-Identifier: MIT
// The leaky bucket of SMPs.
#include "sweep_detector.hpp"

#include <utility>

namespace ibr::fabric {

void SweepDetector::set_size(size_t switches, size_t physical_ports,
                             std::chrono::seconds sweep_interval)
{
    constexpr double for_other_sms = 8; // which poll this one, and are asked in a light sweep
    leak_per_second_ =
        1.5 * static_cast<double>(switches) / static_cast<double>(sweep_interval.count()) +
        for_other_sms;
    capacity_ = std::max(1.0, static_cast<double>(physical_ports) / 2);
}

SweepDetector::Activity SweepDetector::note(uint32_t count, Time now, WallTime wall_time)
{
    const bool is_first = !last_count_;
    // The count of an OpenSM that has restarted is lower, which reads as a very large rise.
    const uint32_t sent = count - std::exchange(last_count_, count).value_or(count);
    const bool was_settling = is_settling(last_time_);
    const std::chrono::duration<double> elapsed = now - std::exchange(last_time_, now);
    level_ = std::max(0.0, level_ - leak_per_second_ * elapsed.count()) + sent;

    if (level_ >= capacity_) {
        level_ = 0;
        before_sweep_ = last_quiet_;
        settled_at_ = now + settling_time_;
        return Activity::heavy;
    }
    if (sent > 0 && was_settling)
        return Activity::trailing;
    // Silence soon after a sweep may be only a pause in it.
    if (sent == 0 && !is_first && !was_settling)
        last_quiet_ = wall_time;
    return Activity::none;
}

} // namespace ibr::fabric
