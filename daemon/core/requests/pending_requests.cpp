// SPDX-License-Identifier: MIT
// Decides whether a request may wait, resumes it, refuses it, and counts its outcome.
#include "requests/pending_requests.hpp"

#include "requests/deadline_forecast.hpp"

#include <utility>

namespace ibr {

std::variant<Outcome, RequestId> PendingRequests::submit(const Request& request)
{
    Context& context = parts_.context;
    const LookupOptions options{.waiter = RequestId{++last_id_},
                                .owner = request.owner,
                                .since = context.now,
                                .only_since = request.mode == Request::Mode::query_sa,
                                .background = request.mode == Request::Mode::nodelay};
    std::variant<Outcome, RequestId> result;
    Outcome& outcome = std::get<Outcome>(result);
    Resolution resolution(parts_, request, options, outcome);
    resolution.run();
    if (outcome.cause != Cause::pending) {
        count(request, outcome);
        return result;
    }

    if (request.destination && std::holds_alternative<PathWait>(resolution.wait()))
        context.stats.count(outcome.endpoint, acm::Counter::address_cache);
    Pending pending{request, options, context.now + wait_limit(request), outcome,
                    resolution.wait()};
    outcome.cause = reason_not_to_wait(request, outcome);
    if (outcome.cause == Cause::none) {
        add(std::move(pending));
        result = options.waiter;
        return result;
    }
    if (outcome.cause == Cause::overloaded || resolution.merged())
        leave(resolution.wait(), options.waiter);
    else
        prefetch(std::move(pending));
    count(request, outcome);
    return result;
}

Duration PendingRequests::timeout(const Request& request) const
{
    return std::min(request.timeout, parts_.context.policy.request_timeout);
}

// librdmacm waits under one lock for the whole process, even in rdma_resolve_route(), which should
// return at once. That function always sends a source.
Duration PendingRequests::wait_limit(const Request& request) const
{
    if (request.caller != Caller::librdmacm)
        return timeout(request);
    const LibrdmacmPolicy& policy = parts_.context.policy.librdmacm;
    const bool has_source = request.source || request.hint.sgid;
    return std::min(has_source ? policy.route_wait : policy.addrinfo_wait, timeout(request));
}

Cause PendingRequests::reason_not_to_wait(const Request& request, const Outcome& outcome) const
{
    if (request.mode == Request::Mode::nodelay)
        return Cause::not_cached;
    if (request.caller == Caller::librdmacm) {
        const Duration limit = wait_limit(request);
        if (limit == Duration{})
            return Cause::wait_limit;
        if (outcome.endpoint && parts_.ports.at(outcome.endpoint->port).is_sa_slow(limit))
            return Cause::sa_slow;
        // Otherwise the waits of a process's threads would add up behind that lock.
        if (owners_past_wait_limit_.contains(request.owner))
            return Cause::wait_limit;
    }
    return waiting() < limits::requests ? Cause::none : Cause::overloaded;
}

bool PendingRequests::may_prefetch(Owner owner) const
{
    const auto held = prefetches_of_.find(owner);
    return prefetches_ < limits::prefetches &&
           (held == prefetches_of_.end() || held->second < limits::prefetches_per_owner);
}

void PendingRequests::leave(const Wait& wait, RequestId id)
{
    std::visit(Overloaded{
                   [](std::monostate) {},
                   [&](const Address& name) { parts_.names.leave(name, id); },
                   [&](const AddressKey& key) { parts_.addresses.leave(key, id); },
                   [&](const PathWait& path) {
                       if (const auto port = parts_.ports.find(path.port);
                           port != parts_.ports.end())
                           port->second.paths().leave(path.query, id);
                   },
               },
               wait);
}

void PendingRequests::add(Pending pending)
{
    const RequestId id = pending.options.waiter;
    if (pending.options.background) {
        ++prefetches_;
        ++prefetches_of_[pending.options.owner];
    }
    if (pending.hit_wait_limit)
        owners_past_wait_limit_.insert(pending.options.owner);
    deadlines_.emplace(pending.deadline, id);
    reconsider(pending_.emplace(id, std::move(pending)).first->second.wait);
}

void PendingRequests::prefetch(Pending pending)
{
    if (!may_prefetch(pending.options.owner)) {
        leave(pending.wait, pending.options.waiter);
        ++parts_.context.stats.dropped_prefetches;
        return;
    }
    pending.options.background = true;
    pending.deadline = pending.options.since + timeout(pending.request);
    add(std::move(pending));
}

// The request stays among the waiters of its lookup.
PendingRequests::Pending PendingRequests::remove(RequestId id)
{
    Pending pending = std::move(pending_.extract(id).mapped());
    deadlines_.erase({pending.deadline, id});
    if (pending.options.background) {
        --prefetches_;
        if (--prefetches_of_[pending.options.owner] == 0)
            prefetches_of_.erase(pending.options.owner);
    }
    if (pending.hit_wait_limit)
        owners_past_wait_limit_.erase(owners_past_wait_limit_.find(pending.options.owner));
    return pending;
}

void PendingRequests::cancel(RequestId id)
{
    if (pending_.contains(id))
        leave(remove(id).wait, id);
}

void PendingRequests::reply(const Pending& pending)
{
    if (pending.options.background)
        return;
    Reply& reply = parts_.context.out.replies.emplace_back(Reply{pending.request, pending.outcome});
    reply.outcome.id = pending.options.waiter;
    reply.outcome.elapsed = parts_.context.now - pending.options.since;
    count(reply.request, reply.outcome);
}

void PendingRequests::expire(RequestId id)
{
    Pending pending = remove(id);
    pending.hit_wait_limit = pending.deadline < pending.options.since + timeout(pending.request) &&
                             pending.request.caller == Caller::librdmacm &&
                             !pending.options.background;
    pending.outcome.cause = pending.hit_wait_limit ? Cause::wait_limit : Cause::deadline;
    if (const auto* path = std::get_if<PathWait>(&pending.wait);
        path && !pending.hit_wait_limit && parts_.ports.at(path->port).has_outage())
        pending.outcome.cause = Cause::sa_down;
    reply(pending);
    if (pending.hit_wait_limit)
        prefetch(std::move(pending));
    else
        leave(pending.wait, id);
}

void PendingRequests::resume(RequestId id)
{
    const auto found = pending_.find(id);
    if (found == pending_.end())
        return;
    Pending& pending = found->second;
    pending.outcome = {.trace = std::move(pending.outcome.trace)};
    Resolution resolution(parts_, pending.request, pending.options, pending.outcome);
    resolution.run();
    // Leaving a lookup only to join it again would lose its place in the queue.
    if (resolution.wait() != pending.wait) {
        leave(std::exchange(pending.wait, resolution.wait()), id);
        reconsider(pending.wait);
    }
    if (pending.outcome.cause != Cause::pending)
        reply(remove(id));
}

void PendingRequests::reconsider(const Wait& wait)
{
    if (const auto* path = std::get_if<PathWait>(&wait))
        reconsider(parts_.ports.at(path->port));
}

void PendingRequests::reconsider(const Port& port)
{
    if (port.scheduler().congestion().is_slow(parts_.context.now) && !pending_.empty())
        review_due_ = std::max(parts_.context.now, review_allowed_);
}

void PendingRequests::refuse_too_late()
{
    const Time now = parts_.context.now;
    if (now < review_due_)
        return;
    review_due_ = Time::max();
    // A review looks at every request. This pause keeps reviews to a small share of the loop's
    // time.
    review_allowed_ = now + std::chrono::milliseconds(pending_.size() / 256);

    DeadlineForecast forecast(parts_.ports, now);
    for (const auto& [id, pending] : pending_)
        if (const auto* path = std::get_if<PathWait>(&pending.wait))
            forecast.add(pending.request, pending.options, *path,
                         pending.options.since + timeout(pending.request));
    for (const RequestId id : forecast.too_late()) {
        Pending pending = remove(id);
        pending.outcome.cause =
            pending.request.caller == Caller::librdmacm ? Cause::sa_slow : Cause::deadline;
        reply(pending);
        leave(pending.wait, id);
    }
}

void PendingRequests::wake_all()
{
    for (const auto& [id, pending] : pending_)
        parts_.context.woken.push_back(id);
}

void PendingRequests::resume_woken()
{
    for (const RequestId id : std::exchange(parts_.context.woken, {}))
        resume(id);
}

void PendingRequests::step()
{
    resume_woken();
    while (!deadlines_.empty() && deadlines_.begin()->first <= parts_.context.now)
        expire(deadlines_.begin()->second);
}

Time PendingRequests::next_deadline() const
{
    if (!parts_.context.woken.empty())
        return parts_.context.now;
    return std::min(review_due_, deadlines_.empty() ? Time::max() : deadlines_.begin()->first);
}

void PendingRequests::count(const Request& request, const Outcome& outcome)
{
    if (request.rails_only)
        return;
    Stats& stats = parts_.context.stats;
    ++stats.outcomes.at(static_cast<size_t>(outcome.cause));
    stats.latency.add(outcome.elapsed);
    stats.count(outcome.endpoint, acm::Counter::resolve);
    if (outcome.cause == Cause::no_path || outcome.cause == Cause::not_cached ||
        is_left_to_kernel(outcome.cause))
        stats.count(outcome.endpoint, acm::Counter::no_data);
    else if (!outcome)
        stats.count(outcome.endpoint, acm::Counter::error);
    if (outcome && !outcome.id) {
        ++stats.cache_hits;
        stats.count(outcome.endpoint,
                    request.gid_only ? acm::Counter::address_cache : acm::Counter::route_cache);
    }
    if (outcome.stale)
        ++stats.stale_answers;
}

} // namespace ibr
