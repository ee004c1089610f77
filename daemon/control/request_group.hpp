// SPDX-License-Identifier: MIT
// The requests that a task has under way. Destroying the group cancels them.
#pragma once

#include "request_dispatcher.hpp"

#include <set>
#include <utility>

namespace ibr::control {

class RequestGroup {
public:
    explicit RequestGroup(RequestDispatcher& dispatcher) : dispatcher_(dispatcher) {}
    RequestGroup(const RequestGroup&) = delete;
    RequestGroup& operator=(const RequestGroup&) = delete;
    ~RequestGroup() { cancel(); }

    // Calls done() with the outcome, perhaps before it returns.
    template <typename Done>
    void submit(const Request& request, Done done)
    {
        const auto id =
            dispatcher_.submit(request, [this, done](const Request&, const Outcome& outcome) {
                if (outcome.id)
                    waiting_.erase(*outcome.id);
                done(outcome);
            });
        if (id)
            waiting_.insert(*id);
    }

    void cancel()
    {
        for (const RequestId id : std::exchange(waiting_, {}))
            dispatcher_.cancel(id);
    }

    [[nodiscard]] size_t size() const { return waiting_.size(); }
    [[nodiscard]] bool empty() const { return waiting_.empty(); }

private:
    RequestDispatcher& dispatcher_;
    std::set<RequestId> waiting_;
};

} // namespace ibr::control
