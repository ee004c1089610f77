// SPDX-License-Identifier: MIT
// Grows and shrinks a port's window by the latency of the SA's replies.
#include "sa/sa_window.hpp"

#include <utility>

namespace ibr {
namespace {

using namespace std::chrono_literals;

// With a latency under this, a small window already gets all the throughput that the SA has.
constexpr Duration low_latency = 5ms;
constexpr double max_growth_factor = 8;

// The query gap is the queue's delay times a factor. The factor starts small, or a few nodes that
// all pause at once would leave the SA idle.
constexpr double min_gap_factor = 0.25;
constexpr double max_gap_factor = 4;

// An idle port returns to the initial window if its last reply is older than this.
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
    return std::min(std::chrono::duration_cast<Duration>(gap_factor_ * queue_delay_),
                    policy.timeout);
}

Duration SaWindow::latency(Time now) const
{
    return last_reply_ > now - latency_memory ? last_latency_ : Duration{};
}

Duration SaWindow::time_to_answer(size_t ahead, Time now, const SaPolicy& policy) const
{
    const double factor = may_grow_fast() ? std::min(headroom(policy), max_growth_factor) : 1;
    const bool sees_queue = latency_when_shrunk_.has_value();
    size_t at_once = std::max(size(policy), size_at_last_query_);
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
    return !is_backing_off_ && last_latency_ >= low_latency;
}

// The factor by which the latency could rise before queries time out.
double SaWindow::headroom(const SaPolicy& policy) const
{
    return policy.timeout * 1.0 / last_latency_;
}

void SaWindow::end_back_off()
{
    size_ = std::max<double>(size_, initial);
    is_backing_off_ = false;
    gap_factor_ = 0;
    latency_when_grown_.reset();
    latency_when_shrunk_.reset();
    queue_delay_ = {};
}

void SaWindow::on_idle_end(Time now)
{
    if (last_reply_ < now - window_memory)
        size_ = size_at_last_query_ = initial;
    base_latency_ = Duration::max();
    end_back_off();
}

void SaWindow::measure(Time sent, Time now)
{
    const bool is_slow = now - sent >= noticeable_delay;
    if (!is_slow || latency(now) == Duration{})
        slow_since_ = Time::max();
    if (is_slow)
        slow_since_ = std::min(slow_since_, now);
    stays_slow_ = sent - longest_stall >= slow_since_;

    last_latency_ = now - sent;
    last_reply_ = now;
    smoothed_latency_ =
        smoothed_latency_ ? (7 * *smoothed_latency_ + last_latency_) / 8 : last_latency_;
    base_latency_ = std::min(base_latency_, last_latency_);
    lowest_latency_ = std::min(lowest_latency_, last_latency_);
}

void SaWindow::on_reply(Time sent, Time now, bool has_backlog, const SaPolicy& policy)
{
    measure(sent, now);
    if (sent >= shrunk_at_)
        size_at_last_query_ = size(policy);
    if (last_latency_ > base_latency_ * 5 / 4 + noticeable_delay) {
        on_queue(sent, now, policy);
        return;
    }
    latency_when_shrunk_.reset();
    queue_delay_ = {};
    if (has_backlog)
        grow(sent, now, policy);
}

// A high base latency may itself be a queue, made by other nodes whose windows grow as ours does.
// So the window first doubles. It grows up to eightfold only if the doubling left the latency as it
// was. Both steps are limited so that, if the latency grew by the same factor, it would not pass
// sa.timeout.
void SaWindow::grow(Time sent, Time now, const SaPolicy& policy)
{
    double factor = 1;
    if (may_grow_fast()) {
        if (!latency_when_grown_)
            factor = std::min(headroom(policy) / 2, 2.0);
        else if (sent >= grown_at_ &&
                 std::chrono::abs(last_latency_ - *latency_when_grown_) < last_latency_ / 16)
            factor = std::min(headroom(policy), max_growth_factor);
    }
    if (factor > 1) {
        latency_when_grown_ = last_latency_;
        grown_at_ = now;
    }
    size_ = std::min<double>(std::max(size_ * factor, size_ + 1 / size_), policy.max_window);
}

void SaWindow::on_queue(Time sent, Time now, const SaPolicy& policy)
{
    if (sent < shrunk_at_)
        return;
    const std::optional<Duration> before = std::exchange(latency_when_shrunk_, last_latency_);
    const bool is_steady = before && std::chrono::abs(last_latency_ - *before) < last_latency_ / 32;
    steady_rounds_ = is_steady ? steady_rounds_ + 1 : 0;
    if (!is_steady)
        size_before_steady_ = size(policy);
    if (steady_rounds_ == 2) {
        base_latency_ = last_latency_;
        // A smaller window did not lower the latency, so there was no need to back off.
        if (size(policy) < size_before_steady_)
            end_back_off();
        return;
    }
    // One stall delays only the queries that are in flight. A queue delays the next round too, and
    // by a different amount. The base latency may then have included some of that queue, so it
    // falls back to the lowest latency ever seen.
    queue_delay_ = {};
    if (before && !is_steady) {
        base_latency_ = lowest_latency_;
        if (size(policy) <= minimum && last_latency_ - base_latency_ >= overload_delay) {
            queue_delay_ = last_latency_ - base_latency_;
            gap_factor_ = std::clamp(2 * gap_factor_, min_gap_factor, max_gap_factor);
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
