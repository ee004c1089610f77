// SPDX-License-Identifier: MIT
// The `monitor` command: it copies outcomes and events to the clients that follow them.
#pragma once

#include "task.hpp"

namespace ibr::control {

// It costs nothing while no client monitors.
class MonitorFeed {
public:
    explicit MonitorFeed(RequestDispatcher& dispatcher) : dispatcher_(dispatcher) {}
    MonitorFeed(const MonitorFeed&) = delete;
    MonitorFeed& operator=(const MonitorFeed&) = delete;
    ~MonitorFeed() { dispatcher_.set_observer({}); }

    // The task must not outlive the feed.
    std::unique_ptr<Task> subscribe(Output& out, Owner viewer);
    void announce(const Event& event);

private:
    class Monitor;

    void observe(const Request& request, const Outcome& outcome);
    [[nodiscard]] bool is_over_quota() const;
    template <typename Describe>
    void publish(const ClientIdentity* client, Describe describe);

    RequestDispatcher& dispatcher_;
    std::vector<Monitor*> monitors_;
    Time quota_ends_{};
    unsigned quota_ = 0;
};

} // namespace ibr::control
