// SPDX-License-Identifier: MIT
// Notices OpenSM's heavy sweeps, by the count of SMPs in its SMInfo.
//
// Every change of a LID, a partition or the policy comes with a heavy sweep, which sends at least
// one SMP for each port of each switch and adapter. A light sweep sends one for each switch, and a
// multicast join a few. So the count fills a bucket that leaks a little more than the light sweeps
// put in, and a full bucket means a heavy sweep.
#pragma once

#include "fabric/lease.hpp"
#include "pacer.hpp"

namespace ibr::fabric {

class SweepDetector {
public:
    enum class Activity : uint8_t {
        none,
        // A few SMPs soon after a heavy sweep. They may be its end, where LIDs and routes are set.
        trailing,
        heavy,
    };

    explicit SweepDetector(Duration settling_time) : settling_time_(settling_time) {}

    void set_size(size_t switches, size_t physical_ports, std::chrono::seconds sweep_interval);
    // The times are from just before the SA was asked.
    Activity note(uint32_t count, Time now, WallTime wall_time);

    [[nodiscard]] bool is_settling(Time now) const { return now < settled_at_; }
    // The last time before the latest heavy sweep at which the SM had sent nothing.
    [[nodiscard]] WallTime before_sweep() const { return before_sweep_; }

private:
    Duration settling_time_;
    double leak_per_second_ = 0;
    double capacity_ = 1;
    double level_ = 0;
    std::optional<uint32_t> last_count_;
    Time last_time_{};
    Time settled_at_{};
    WallTime last_quiet_{};
    WallTime before_sweep_{};
};

} // namespace ibr::fabric
