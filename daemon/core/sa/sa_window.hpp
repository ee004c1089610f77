// SPDX-License-Identifier: MIT
// Congestion control for one port: how many queries it may have in flight at the SA.
#pragma once

#include "requests/request.hpp"

namespace ibr {

// The window is the number of queries that a port may have in flight. As in TCP, it grows fast
// until the first sign of load, and slowly after that. The signs are a lost query, a BUSY, and a
// latency that rises.
//
// A latency that is high but steady is not a sign of load. The base latency is the lowest one since
// the port was last idle. Only the delay on top of it counts as a queue at the SA.
class SaWindow {
public:
    // The window is at least two, so that a query that is never answered cannot block the others.
    static constexpr unsigned minimum = 2;
    static constexpr unsigned initial = 4;
    // A healthy SA answers in well under a millisecond.
    static constexpr Duration noticeable_delay = std::chrono::milliseconds(20);
    // The scheduling on a busy node cannot explain a delay of this length, so the SA is its cause.
    static constexpr Duration overload_delay = std::chrono::milliseconds(100);

    [[nodiscard]] unsigned size(const SaPolicy& policy) const;
    // Whether there has been a sign of load since the port was last idle.
    [[nodiscard]] bool is_backing_off() const { return is_backing_off_; }
    // The query gap is the time after a reply in which the port sends no path query. Ten thousand
    // nodes with a window of two still overload an SA, and a gap is the only way to send less.
    [[nodiscard]] Duration query_gap(const SaPolicy& policy) const;

    [[nodiscard]] std::optional<Duration> smoothed_latency() const { return smoothed_latency_; }
    // The latency of the last reply. It is zero if that reply is over 10 s old, and so says nothing
    // about the next one.
    [[nodiscard]] Duration latency(Time now) const;
    [[nodiscard]] bool is_slow(Time now) const { return latency(now) >= noticeable_delay; }
    // Whether the SA has been slow for over 200 ms, which is longer than one stall explains.
    [[nodiscard]] bool stays_slow() const { return stays_slow_; }
    // The shortest time in which a query can be answered, if `ahead` others go before it.
    [[nodiscard]] Duration time_to_answer(size_t ahead, Time now, const SaPolicy& policy) const;

    void on_idle_end(Time now);
    void on_reply(Time sent, Time now, bool has_backlog, const SaPolicy& policy);
    // Halves the window. Returns false, and does nothing, if the window has already shrunk since
    // that query was sent.
    bool shrink(Time sent, Time now, const SaPolicy& policy);

private:
    void measure(Time sent, Time now);
    [[nodiscard]] bool may_grow_fast() const;
    [[nodiscard]] double headroom(const SaPolicy& policy) const;
    void grow(Time sent, Time now, const SaPolicy& policy);
    void on_queue(Time sent, Time now, const SaPolicy& policy);
    void end_back_off();

    double size_ = initial;
    bool is_backing_off_ = false;
    Time grown_at_ = Time::min();
    Time shrunk_at_ = Time::min();

    Duration base_latency_ = Duration::max();
    Duration lowest_latency_ = Duration::max(); // unlike the base, it outlasts idle times
    std::optional<Duration> latency_when_grown_;
    std::optional<Duration> latency_when_shrunk_;
    unsigned steady_rounds_ = 0;
    unsigned size_before_steady_ = initial;
    Duration queue_delay_{}; // what remains even at the minimum window
    double gap_factor_ = 0;

    Duration last_latency_{};
    unsigned size_at_last_query_ = initial; // the window when the last answered query was sent
    Time last_reply_ = Time::min();
    std::optional<Duration> smoothed_latency_;
    Time slow_since_ = Time::max();
    bool stays_slow_ = false;
};

} // namespace ibr
