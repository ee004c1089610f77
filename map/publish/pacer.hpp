// SPDX-License-Identifier: MIT
// Keeps one kind of work to a share of the SA's time, by resting after each piece of it.
#pragma once

#include "site.hpp"

namespace ibr::fabric {

using Time = std::chrono::steady_clock::time_point;

class Pacer {
public:
    explicit Pacer(double share, Duration least_rest = {}) : share_(share), least_rest_(least_rest)
    {
    }

    // For work that uses allows_a_pair(). A piece that comes early adds its rest to what is left.
    static Pacer of_pairs(double share)
    {
        Pacer pacer(share);
        pacer.rests_add_up_ = true;
        return pacer;
    }

    // Call when a piece has ended, with the time that it waited for the SA.
    void spend(Duration wait, Time now)
    {
        last_rest_ =
            std::max(least_rest_, std::chrono::duration_cast<Duration>(wait * (1 / share_ - 1)));
        rested_at_ = (rests_add_up_ ? std::max(rested_at_, now) : now) + last_rest_;
    }

    [[nodiscard]] Time rested_at() const { return rested_at_; }
    [[nodiscard]] bool is_rested(Time now) const { return now >= rested_at_; }
    // Allows a second piece straight after the first. The rest after that is twice as long.
    [[nodiscard]] bool allows_a_pair(Time now) const { return now + last_rest_ >= rested_at_; }

private:
    double share_;
    Duration least_rest_;
    bool rests_add_up_ = false;
    Duration last_rest_{};
    Time rested_at_{};
};

} // namespace ibr::fabric
