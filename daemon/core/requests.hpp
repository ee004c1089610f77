// SPDX-License-Identifier: MIT
#pragma once

#include "walk.hpp"

namespace ibr {

// The requests in progress. Each ends in exactly one reply, by its deadline, unless cancelled.
class Requests {
public:
    explicit Requests(const Directory& directory) : in_(directory) {}

    // The outcome if there is one at once; else a reply with this ID will be in the outbox.
    std::variant<Outcome, RequestId> submit(const Request& request);
    void cancel(RequestId id);

    // Walks those whose lookups have news, then fails those whose time is up.
    void step();
    void wake_all();
    [[nodiscard]] Time next_deadline() const;

    [[nodiscard]] size_t waiting() const { return pending_.size() - prefetches_; }
    [[nodiscard]] size_t prefetches() const { return prefetches_; }

private:
    struct Pending {
        Request request;
        Demand demand;
        Time deadline;
        Outcome outcome;
        Wait wait;
    };

    [[nodiscard]] bool may_prefetch(Owner owner) const;
    void leave(const Wait& wait, RequestId id);
    void resume(RequestId id);
    void finish(RequestId id);
    Pending remove(RequestId id);
    void count(const Request& request, const Outcome& outcome);

    Directory in_;
    std::map<RequestId, Pending> pending_;
    std::set<std::pair<Time, RequestId>> deadlines_;
    size_t prefetches_ = 0;
    std::map<Owner, size_t> prefetches_of_;
    uint64_t last_id_ = 0;
};

} // namespace ibr
