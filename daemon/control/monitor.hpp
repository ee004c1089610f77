// SPDX-License-Identifier: MIT
#pragma once

#include "task.hpp"

namespace ibr::control {

// Copies outcomes and events to whoever monitors them. It costs nothing while nobody does.
class Feed {
public:
    explicit Feed(Desk& desk) : desk_(desk) {}
    Feed(const Feed&) = delete;
    Feed& operator=(const Feed&) = delete;
    ~Feed() { desk_.set_observer({}); }

    // The task must not outlive the feed.
    std::unique_ptr<Task> subscribe(Output& out);
    void announce(const Event& event);

private:
    class Monitor;

    void observe(const Request& request, const Outcome& outcome);
    [[nodiscard]] bool is_over_quota() const;
    template <typename Describe>
    void publish(Describe describe);

    Desk& desk_;
    std::vector<Monitor*> monitors_;
    Time quota_ends_{};
    unsigned quota_ = 0;
};

} // namespace ibr::control
