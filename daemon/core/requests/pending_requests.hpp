// SPDX-License-Identifier: MIT
// Holds the requests that wait for a lookup, and ends each of them by its deadline.
#pragma once

#include "requests/resolution.hpp"

namespace ibr {

// Each request gets exactly one reply, unless it is cancelled. A request that is refused before its
// lookup has ended goes on as a prefetch, which fills the cache and gets no second reply.
class PendingRequests {
public:
    explicit PendingRequests(const ResolverParts& parts) : parts_(parts) {}

    // Returns the outcome if there is one at once. Otherwise the outbox will get a reply with this
    // ID.
    std::variant<Outcome, RequestId> submit(const Request& request);
    void cancel(RequestId id);

    // Tries again for the requests whose lookups have ended.
    void resume_woken();
    // Does that, and then fails the requests whose time is up.
    void step();
    // Fails the requests that a slow SA will not answer in time. It looks only after reconsider().
    void refuse_too_late();
    void reconsider(const Port& port);
    void wake_all();
    void count(const Request& request, const Outcome& outcome);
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
        bool hit_wait_limit = false; // a prefetch whose client has waited for it without result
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

    ResolverParts parts_;
    std::map<RequestId, Pending> pending_;
    std::set<std::pair<Time, RequestId>> deadlines_;
    size_t prefetches_ = 0;
    std::map<Owner, size_t> prefetches_of_;
    std::multiset<Owner> owners_past_wait_limit_;
    uint64_t last_id_ = 0;
    Time review_due_ = Time::max();
    Time review_allowed_ = Time::min();
};

} // namespace ibr
