// SPDX-License-Identifier: MIT
#pragma once

#include "request.hpp"

namespace ibr {

// How many queries a port may have in flight, and how long to wait for each: TCP's additive
// increase and multiplicative decrease, with delay as a third sign of load beside loss and BUSY.
class SaWindow {
public:
    // Two, so that a query that will never be answered cannot block the rest.
    static constexpr unsigned minimum = 2;
    // A delay that is more than a busy node's own scheduling explains.
    static constexpr Duration overload_delay = std::chrono::milliseconds(100);

    [[nodiscard]] unsigned size(const SaPolicy& policy) const;
    // For the attempt after this many failed ones.
    [[nodiscard]] Duration timeout(unsigned failures, const SaPolicy& policy) const;
    [[nodiscard]] std::optional<Duration> latency() const { return smoothed_; }
    [[nodiscard]] Duration last_latency() const { return last_; }
    // How long to ask for no path after the last reply. Ten thousand windows of two still overload
    // an SA, and resting is the only way to shrink further.
    [[nodiscard]] Duration rest(const SaPolicy& policy) const;

    void on_reply(Time sent, Time now, bool window_was_full, const SaPolicy& policy);
    // False if the window had already shrunk since that query was sent.
    bool shrink(Time sent, Time now, const SaPolicy& policy);

private:
    double size_ = 4;
    std::optional<Duration> smoothed_;
    Duration last_{};
    Duration deviation_{};
    Duration fastest_ = Duration::max();
    Time overloaded_since_ = Time::max();
    Duration standing_delay_{};
    Time shrunk_at_ = Time::min();
};

} // namespace ibr
