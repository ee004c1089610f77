// SPDX-License-Identifier: MIT
// What all parts of the core share: the settings, the time, random numbers and the outbox.
#pragma once

#include "limits.hpp"
#include "outbox.hpp"
#include "stats.hpp"
#include "turn_budget.hpp"

#include <random>

namespace ibr {

struct Context {
    Policy policy;
    Time now;
    // CLOCK_REALTIME minus `now`. The nodes of a cluster agree on CLOCK_REALTIME.
    Duration wall_clock_lead{};
    std::mt19937_64 random;
    TurnBudget budget{limits::entries_per_turn};
    Outbox out;
    Stats stats;
    std::vector<RequestId> woken; // the requests to resolve again in the next step

    // A number from 0 up to 1. The standard's distributions differ between libraries, and a
    // simulation must replay from its seed with any of them.
    double random_fraction() { return static_cast<double>(random() >> 11) * 0x1p-53; }

    // A random time between two fractions of a span, so that 10,000 nodes do not act in step.
    Duration jitter(Duration span, double low, double high)
    {
        return std::chrono::duration_cast<Duration>(span *
                                                    (low + (high - low) * random_fraction()));
    }

    // The next multiple of the period by the wall clock, for what nodes should do in step.
    [[nodiscard]] Time next_wall_clock_multiple(Duration period) const
    {
        const Duration wall_clock = now.time_since_epoch() + wall_clock_lead;
        return now + (period - wall_clock % period) % period;
    }

    // When to try again after that many failures.
    Time back_off(Duration first_pause, unsigned failures, unsigned most_doublings)
    {
        return now + jitter(first_pause * (1 << std::min(failures, most_doublings)), 0.5, 1.5);
    }

    // When to refresh a cache entry, if it is still in use then: at 70 to 90% of its maximum age.
    Time refresh_point(Time learned, Duration max_age)
    {
        return learned + jitter(max_age, 0.7, 0.9);
    }

    void wake(const std::set<RequestId>& waiters)
    {
        woken.insert(woken.end(), waiters.begin(), waiters.end());
    }
};

} // namespace ibr
