// SPDX-License-Identifier: MIT
#include "sa_window.hpp"

namespace ibr {
namespace {

using namespace std::chrono_literals;

// A busy SA still works on a query that we have given up, so impatience adds to its load.
constexpr Duration first_timeout = 1s;
constexpr Duration shortest_timeout = 500ms;

// A healthy SA answers in well under a millisecond; this much more means that it has a queue.
constexpr Duration queueing_delay = 20ms;
constexpr int rest_factor = 4;

} // namespace

unsigned SaWindow::size(const SaPolicy& policy) const
{
    return std::min(static_cast<unsigned>(size_), policy.max_window);
}

Duration SaWindow::timeout(unsigned failures, const SaPolicy& policy) const
{
    const Duration first =
        smoothed_ ? std::max(*smoothed_ + 4 * deviation_, shortest_timeout) : first_timeout;
    return std::min(first * (1 << std::min(failures, 8U)), policy.timeout);
}

Duration SaWindow::rest(const SaPolicy& policy) const
{
    return size(policy) > minimum ? Duration{}
                                  : std::min(rest_factor * standing_delay_, policy.timeout);
}

void SaWindow::on_reply(Time sent, Time now, bool window_was_full, const SaPolicy& policy)
{
    const Duration sample = now - sent;
    last_ = sample;
    // A new SM has a queue from its first moment, which must not pass for its usual speed.
    fastest_ = std::min({fastest_, sample, queueing_delay});
    const Duration queued = sample - fastest_;
    // One stall delays all that is in flight; a queue stands if it delays the next query too.
    overloaded_since_ = queued < overload_delay ? Time::max() : std::min(overloaded_since_, now);
    standing_delay_ = sent >= overloaded_since_ ? queued : Duration{};

    deviation_ =
        smoothed_ ? (3 * deviation_ + std::chrono::abs(*smoothed_ - sample)) / 4 : sample / 2;
    smoothed_ = smoothed_ ? (7 * *smoothed_ + sample) / 8 : sample;

    if (queued > queueing_delay)
        shrink(sent, now, policy);
    else if (window_was_full)
        size_ = std::min<double>(size_ + 1 / size_, policy.max_window);
}

bool SaWindow::shrink(Time sent, Time now, const SaPolicy& policy)
{
    if (sent < shrunk_at_)
        return false;
    size_ = std::max<double>(size(policy) / 2.0, minimum);
    shrunk_at_ = now;
    return true;
}

} // namespace ibr
