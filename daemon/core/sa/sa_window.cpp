// SPDX-License-Identifier: MIT
#include "sa/sa_window.hpp"

#include <utility>

namespace ibr {
namespace {

using namespace std::chrono_literals;

// With a latency under this, a small window already takes all that the SA can give.
constexpr Duration prompt_latency = 5ms;
constexpr double most_growth = 8;

// Gaps start short, or a few nodes that all pause at once would leave the SA idle.
constexpr double least_gap_factor = 0.25;
constexpr double most_gap_factor = 4;

constexpr Duration window_memory = 1s;
constexpr Duration latency_memory = 10s;
constexpr Duration longest_stall = 200ms;

} // namespace

unsigned SaWindow::size(const SaPolicy& policy) const
{
    return std::min(static_cast<unsigned>(size_), policy.max_window);
}

Duration SaWindow::query_gap(const SaPolicy& policy) const
{
    return std::min(std::chrono::duration_cast<Duration>(gap_factor_ * standing_delay_),
                    policy.timeout);
}

Duration SaWindow::latency(Time now) const
{
    return last_reply_ > now - latency_memory ? last_ : Duration{};
}

Duration SaWindow::time_to_answer(size_t ahead, Time now, const SaPolicy& policy) const
{
    const double factor = may_grow_fast() ? std::min(headroom(policy), most_growth) : 1;
    const bool sees_queue = latency_when_shrunk_.has_value();
    size_t at_once = std::max(size(policy), size_for_last_);
    size_t earlier_rounds = 0;
    for (; !sees_queue && at_once < policy.max_window && ahead >= at_once; ++earlier_rounds) {
        ahead -= at_once;
        const auto grown = static_cast<size_t>(static_cast<double>(at_once) * factor);
        at_once = std::min<size_t>(std::max(grown, at_once + 1), policy.max_window);
    }
    earlier_rounds += ahead / at_once;
    return latency(now) +
           static_cast<int64_t>(earlier_rounds) * (latency(now) + query_gap(policy) / 2);
}

bool SaWindow::may_grow_fast() const
{
    return !is_backing_off_ && last_ >= prompt_latency;
}

// By what factor the latency could rise before queries time out.
double SaWindow::headroom(const SaPolicy& policy) const
{
    return policy.timeout * 1.0 / last_;
}

void SaWindow::open()
{
    size_ = std::max<double>(size_, initial);
    is_backing_off_ = false;
    gap_factor_ = 0;
    latency_when_grown_.reset();
    latency_when_shrunk_.reset();
    standing_delay_ = {};
}

void SaWindow::on_idle_end(Time now)
{
    if (last_reply_ < now - window_memory)
        size_ = size_for_last_ = initial;
    base_ = Duration::max();
    open();
}

void SaWindow::measure(Time sent, Time now)
{
    const bool is_slow = now - sent >= noticeable_delay;
    if (!is_slow || latency(now) == Duration{})
        slow_since_ = Time::max();
    if (is_slow)
        slow_since_ = std::min(slow_since_, now);
    stays_slow_ = sent - longest_stall >= slow_since_;

    last_ = now - sent;
    last_reply_ = now;
    smoothed_ = smoothed_ ? (7 * *smoothed_ + last_) / 8 : last_;
    base_ = std::min(base_, last_);
    fastest_ = std::min(fastest_, last_);
}

void SaWindow::on_reply(Time sent, Time now, bool has_backlog, const SaPolicy& policy)
{
    measure(sent, now);
    if (sent >= shrunk_at_)
        size_for_last_ = size(policy);
    if (last_ > base_ * 5 / 4 + noticeable_delay) {
        on_queue(sent, now, policy);
        return;
    }
    latency_when_shrunk_.reset();
    standing_delay_ = {};
    if (has_backlog)
        grow(sent, now, policy);
}

// A high base may be a queue after all, of other nodes that grow as we do. So the window first
// doubles, and opens wide only if that leaves the latency as it was. Even then it grows by no more
// than would take such a queue to the timeout.
void SaWindow::grow(Time sent, Time now, const SaPolicy& policy)
{
    double factor = 1;
    if (may_grow_fast()) {
        if (!latency_when_grown_)
            factor = std::min(headroom(policy) / 2, 2.0);
        else if (sent >= grown_at_ && std::chrono::abs(last_ - *latency_when_grown_) < last_ / 16)
            factor = std::min(headroom(policy), most_growth);
    }
    if (factor > 1) {
        latency_when_grown_ = last_;
        grown_at_ = now;
    }
    size_ = std::min<double>(std::max(size_ * factor, size_ + 1 / size_), policy.max_window);
}

void SaWindow::on_queue(Time sent, Time now, const SaPolicy& policy)
{
    if (sent < shrunk_at_)
        return;
    const std::optional<Duration> before = std::exchange(latency_when_shrunk_, last_);
    const bool is_steady = before && std::chrono::abs(last_ - *before) < last_ / 32;
    steady_rounds_ = is_steady ? steady_rounds_ + 1 : 0;
    if (!is_steady)
        size_before_steady_ = size(policy);
    if (steady_rounds_ == 2) {
        base_ = last_;
        // Fewer queries made no difference, so there was no need to send fewer.
        if (size(policy) < size_before_steady_)
            open();
        return;
    }
    // One stall delays all that is in flight. A queue delays the next round too, by another amount.
    // The base may then have been part of it from the start.
    standing_delay_ = {};
    if (before && !is_steady) {
        base_ = fastest_;
        if (size(policy) <= minimum && last_ - base_ >= overload_delay) {
            standing_delay_ = last_ - base_;
            gap_factor_ = std::clamp(2 * gap_factor_, least_gap_factor, most_gap_factor);
        } else {
            gap_factor_ /= 2;
        }
    }
    shrink(sent, now, policy);
}

bool SaWindow::shrink(Time sent, Time now, const SaPolicy& policy)
{
    if (sent < shrunk_at_)
        return false;
    size_ = std::max<double>(size(policy) / 2.0, minimum);
    is_backing_off_ = true;
    shrunk_at_ = now;
    return true;
}

} // namespace ibr
