// SPDX-License-Identifier: MIT
#include "requests.hpp"

namespace ibr {

std::variant<Outcome, RequestId> Requests::submit(const Request& request)
{
    Context& context = in_.context;
    const Demand demand{.waiter = RequestId{++last_id_},
                        .owner = request.owner,
                        .since = context.now,
                        .only_since = request.mode == Request::Mode::query_sa,
                        .background = request.mode == Request::Mode::nodelay};
    Outcome outcome;
    Walk walk(in_, request, demand, outcome);
    walk.run();
    if (outcome.cause != Cause::pending) {
        count(request, outcome);
        return outcome;
    }

    if (request.destination && std::holds_alternative<PathWait>(walk.wait()))
        context.stats.count(outcome.endpoint, acm::Counter::address_cache);
    // A NODELAY request that misses lives on as a prefetch, with nobody to reply to.
    const bool has_room = demand.background ? may_prefetch(demand.owner) && !walk.merged()
                                            : waiting() < limits::requests;
    if (has_room) {
        const Time deadline =
            context.now + std::min(request.timeout, context.policy.request_timeout);
        pending_.emplace(demand.waiter, Pending{request, demand, deadline, outcome, walk.wait()});
        deadlines_.emplace(deadline, demand.waiter);
        if (!demand.background)
            return demand.waiter;
        ++prefetches_;
        ++prefetches_of_[demand.owner];
    } else {
        leave(walk.wait(), demand.waiter);
        if (demand.background && !walk.merged())
            ++context.stats.dropped_prefetches;
    }
    outcome.cause = demand.background ? Cause::not_cached : Cause::overloaded;
    count(request, outcome);
    return outcome;
}

bool Requests::may_prefetch(Owner owner) const
{
    const auto held = prefetches_of_.find(owner);
    return prefetches_ < limits::prefetches &&
           (held == prefetches_of_.end() || held->second < limits::prefetches_per_owner);
}

void Requests::leave(const Wait& wait, RequestId id)
{
    std::visit(Overloaded{
                   [](std::monostate) {},
                   [&](const Address& name) { in_.names.leave(name, id); },
                   [&](const AddressKey& key) { in_.addresses.leave(key, id); },
                   [&](const PathWait& path) {
                       if (const auto port = in_.ports.find(path.port); port != in_.ports.end())
                           port->second.paths().leave(path.query, id);
                   },
               },
               wait);
}

Requests::Pending Requests::remove(RequestId id)
{
    Pending pending = std::move(pending_.extract(id).mapped());
    deadlines_.erase({pending.deadline, id});
    leave(pending.wait, id);
    if (pending.demand.background) {
        --prefetches_;
        if (--prefetches_of_[pending.demand.owner] == 0)
            prefetches_of_.erase(pending.demand.owner);
    }
    return pending;
}

void Requests::cancel(RequestId id)
{
    if (pending_.contains(id))
        remove(id);
}

void Requests::finish(RequestId id)
{
    Pending pending = remove(id);
    if (pending.demand.background)
        return;
    pending.outcome.id = id;
    pending.outcome.elapsed = in_.context.now - pending.demand.since;
    count(pending.request, pending.outcome);
    in_.context.out.replies.push_back({std::move(pending.request), std::move(pending.outcome)});
}

void Requests::resume(RequestId id)
{
    const auto found = pending_.find(id);
    if (found == pending_.end())
        return;
    Pending& pending = found->second;
    Walk walk(in_, pending.request, pending.demand, pending.outcome);
    walk.run();
    // Leaving a lookup only to join it again would lose its place in the queue.
    if (walk.wait() != pending.wait)
        leave(std::exchange(pending.wait, walk.wait()), id);
    if (pending.outcome.cause != Cause::pending)
        finish(id);
}

void Requests::wake_all()
{
    for (const auto& [id, pending] : pending_)
        in_.context.woken.push_back(id);
}

void Requests::step()
{
    for (const RequestId id : std::exchange(in_.context.woken, {}))
        resume(id);
    while (!deadlines_.empty() && deadlines_.begin()->first <= in_.context.now) {
        const RequestId id = deadlines_.begin()->second;
        pending_.at(id).outcome.cause = Cause::deadline;
        finish(id);
    }
}

Time Requests::next_deadline() const
{
    if (!in_.context.woken.empty())
        return in_.context.now;
    return deadlines_.empty() ? Time::max() : deadlines_.begin()->first;
}

void Requests::count(const Request& request, const Outcome& outcome)
{
    Stats& stats = in_.context.stats;
    ++stats.outcomes.at(static_cast<size_t>(outcome.cause));
    stats.latency.add(outcome.elapsed);
    stats.count(outcome.endpoint, acm::Counter::resolve);
    if (outcome.cause == Cause::no_path || outcome.cause == Cause::not_cached)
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
