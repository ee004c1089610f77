// SPDX-License-Identifier: MIT
#pragma once

#include "requests/resolution.hpp"

namespace ibr {

// The requests in progress. Each ends in exactly one reply, by its deadline, unless cancelled.
// One that is refused before its lookup has ended lives on as a prefetch, with nobody to reply to.
class PendingRequests {
public:
    explicit PendingRequests(const ResolverParts& parts) : parts_(parts) {}

    // The outcome if there is one at once; else a reply with this ID will be in the outbox.
    std::variant<Outcome, RequestId> submit(const Request& request);
    void cancel(RequestId id);

    // Walks those whose lookups have news, then fails those whose time is up.
    void step();
    // Fails those that a slow SA will not answer in time, if there has been reason to reconsider.
    void refuse_too_late();
    void reconsider(const Port& port);
    void wake_all();
    [[nodiscard]] Time next_deadline() const;

    [[nodiscard]] size_t waiting() const { return pending_.size() - prefetches_; }
    [[nodiscard]] size_t prefetches() const { return prefetches_; }

private:
    struct Pending {
        Request request;
        LookupOptions options;
        Time deadline;
        Outcome outcome;
        Wait wait;
        bool was_held = false; // a prefetch for which its client has waited in vain
    };

    [[nodiscard]] Duration timeout(const Request& request) const;
    [[nodiscard]] Duration wait_limit(const Request& request) const;
    [[nodiscard]] Cause reason_not_to_wait(const Request& request, const Outcome& outcome) const;
    [[nodiscard]] bool may_prefetch(Owner owner) const;
    void add(Pending pending);
    void prefetch(Pending pending);
    Pending remove(RequestId id);
    void leave(const Wait& wait, RequestId id);
    void resume(RequestId id);
    void expire(RequestId id);
    void reconsider(const Wait& wait);
    void reply(const Pending& pending);
    void count(const Request& request, const Outcome& outcome);

    ResolverParts parts_;
    std::map<RequestId, Pending> pending_;
    std::set<std::pair<Time, RequestId>> deadlines_;
    size_t prefetches_ = 0;
    std::map<Owner, size_t> prefetches_of_;
    std::multiset<Owner> held_in_vain_;
    uint64_t last_id_ = 0;
    Time review_due_ = Time::max();
    Time review_allowed_ = Time::min();
};

} // namespace ibr
