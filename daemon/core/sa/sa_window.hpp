// SPDX-License-Identifier: MIT
#pragma once

#include "requests/request.hpp"

namespace ibr {

// How many queries a port may have in flight. As in TCP, the window opens fast until the first sign
// of load, and slowly after it. The signs are a loss, a BUSY, and a latency that rises.
//
// A latency that is high but steady is no such sign. The *base* is the lowest latency since the
// port was last idle, and only what comes on top of it counts as a queue.
class SaWindow {
public:
    // Two, so that a query that will never be answered cannot block the rest.
    static constexpr unsigned minimum = 2;
    static constexpr unsigned initial = 4;
    // A healthy SA answers in well under a millisecond.
    static constexpr Duration noticeable_delay = std::chrono::milliseconds(20);
    // A delay that is more than a busy node's own scheduling explains.
    static constexpr Duration overload_delay = std::chrono::milliseconds(100);

    [[nodiscard]] unsigned size(const SaPolicy& policy) const;
    // Whether there has been a sign of load since the port was last idle.
    [[nodiscard]] bool is_backing_off() const { return is_backing_off_; }
    // How long to ask for no path after the last reply. Ten thousand windows of two still overload
    // an SA, and resting is the only way to shrink further.
    [[nodiscard]] Duration query_gap(const SaPolicy& policy) const;

    [[nodiscard]] std::optional<Duration> smoothed_latency() const { return smoothed_; }
    // That of the last reply, or zero if it came too long ago to say anything about the next.
    [[nodiscard]] Duration latency(Time now) const;
    [[nodiscard]] bool is_slow(Time now) const { return latency(now) >= noticeable_delay; }
    // Whether the SA has been slow for longer than one stall explains.
    [[nodiscard]] bool stays_slow() const { return stays_slow_; }
    // The least time in which a query can be answered that has so many others before it.
    [[nodiscard]] Duration time_to_answer(size_t ahead, Time now, const SaPolicy& policy) const;

    void on_idle_end(Time now);
    void on_reply(Time sent, Time now, bool has_backlog, const SaPolicy& policy);
    // False if the window had already shrunk since that query was sent.
    bool shrink(Time sent, Time now, const SaPolicy& policy);

private:
    void measure(Time sent, Time now);
    [[nodiscard]] bool may_grow_fast() const;
    [[nodiscard]] double headroom(const SaPolicy& policy) const;
    void grow(Time sent, Time now, const SaPolicy& policy);
    void on_queue(Time sent, Time now, const SaPolicy& policy);
    void open();

    double size_ = initial;
    bool is_backing_off_ = false;
    Time grown_at_ = Time::min();
    Time shrunk_at_ = Time::min();

    Duration base_ = Duration::max();
    Duration fastest_ = Duration::max();
    std::optional<Duration> latency_when_grown_;
    std::optional<Duration> latency_when_shrunk_;
    unsigned steady_rounds_ = 0;
    unsigned size_before_steady_ = initial;
    Duration standing_delay_{};
    double gap_factor_ = 0;

    Duration last_{};
    unsigned size_for_last_ = initial; // what the window was when that query was sent
    Time last_reply_ = Time::min();
    std::optional<Duration> smoothed_;
    Time slow_since_ = Time::max();
    bool stays_slow_ = false;
};

} // namespace ibr
