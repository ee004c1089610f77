// SPDX-License-Identifier: MIT
#include "paths/path_finder.hpp"

#include <fmt/format.h>

namespace ibr {
namespace {

using Priority = SaScheduler::Priority;

// A node that nobody has asked for this long is idle, and has no need to know when the SA is back.
constexpr std::chrono::seconds idle_time(30);

// Whether the record joins the two ends that were asked for, in that partition.
bool answers(const PathQuery& query, const Path& path)
{
    const PathQuery ends{{.dgid = query.dgid,
                          .sgid = query.sgid,
                          .dlid = query.dlid,
                          .slid = query.slid,
                          .pkey = query.pkey}};
    return ends.is_met_by(path) && path.dgid.guid != Guid{} && path.dlid != Lid{} &&
           mtu_bytes(path.mtu) != 0;
}

} // namespace

StageResult<Path> PathFinder::find(const PathQuery& query, const LookupOptions& options)
{
    const PathPolicy& policy = context_.policy.paths;
    const bool sa_is_down = scheduler_.health() == SaHealth::down;
    scheduler_.keep_probing(context_.now + idle_time);

    if (const PathCache::Entry* entry = cache_.find(query)) {
        StageResult<Path> found = entry->found(policy.max_age);
        if (entry->satisfies(options, context_.now, policy.max_age)) {
            // A path that a peer gave is renewed by asking the peer.
            if (context_.now >= found.good_until && !sa_is_down && entry->origin != Origin::peer)
                refresh(query, options);
            return found;
        }
        found.stale = true;
        if (sa_is_down &&
            entry->satisfies(options, context_.now, policy.max_age + policy.serve_stale))
            return found;
    }
    if (const Cause cause = cache_.failure(query, options, context_.now); cause != Cause::none)
        return {.cause = cause};
    // A refusal would send the SA a second copy of a query that it may still have in its queue.
    if (sa_is_down && !cache_.lookup(query))
        return {.cause = Cause::sa_down};
    return start_lookup(query, options);
}

StageResult<Path> PathFinder::start_lookup(const PathQuery& query, const LookupOptions& options)
{
    auto [lookup, is_new] = cache_.open(query);
    if (is_new) {
        const Priority priority = options.background ? Priority::background : Priority::waiting;
        lookup.work = scheduler_.submit(sa::GetPath{query}, priority, options.owner);
        bulk_.note_miss(query);
    } else if (!options.background) {
        scheduler_.promote(lookup.work, options.owner);
    }
    lookup.waiters.insert(options.waiter);
    return {.cause = Cause::pending, .merged = lookup.waiters.size() > 1};
}

void PathFinder::refresh(const PathQuery& query, const LookupOptions& options)
{
    if (cache_.lookup(query) || cache_.failure(query, options, context_.now) != Cause::none ||
        scheduler_.queued(Priority::background) >= limits::prefetches + limits::refreshes)
        return;
    cache_.open(query).first.work =
        scheduler_.submit(sa::GetPath{query}, Priority::background, options.owner);
    bulk_.note_miss(query);
}

void PathFinder::leave(const PathQuery& query, RequestId waiter)
{
    const PathCache::Lookup* unwanted = cache_.leave(query, waiter);
    if (unwanted && scheduler_.withdraw(unwanted->work))
        cache_.close(query);
}

void PathFinder::close_lookup(const PathQuery& query)
{
    if (const auto lookup = cache_.close(query)) {
        scheduler_.withdraw(lookup->work);
        context_.wake(lookup->waiters);
    }
}

void PathFinder::complete(const SaResult& result)
{
    if (const auto* single = std::get_if<sa::GetPath>(&result.query))
        complete_single(single->query, result);
    else if (const auto* table = std::get_if<sa::GetBulkPaths>(&result.query))
        complete_bulk(table->query, result);
    bulk_.complete(result);
}

void PathFinder::complete_single(const PathQuery& query, const SaResult& result)
{
    // A table may have answered it first, and a new lookup have begun since.
    const PathCache::Lookup* lookup = cache_.lookup(query);
    const bool is_wanted = lookup && lookup->work == result.job;
    if (is_wanted)
        close_lookup(query);

    Cause cause = result.cause;
    std::optional<Path> path;
    const auto* records = std::get_if<std::vector<Path>>(&result.body);
    if (records && records->size() == 1 && answers(query, records->front()))
        path = records->front();
    else if (cause == Cause::none)
        cause = Cause::sa_refused;

    // The waiters were woken above, and ask again if they find nothing.
    const bool is_current =
        cache_.is_current(result.epoch, path ? path->dgid.guid : query.dgid.guid);
    const PathCache::Failure failure{cause, result.asked,
                                     context_.now + context_.policy.paths.failure_age};
    if (!path && cause != Cause::no_path) {
        if (is_wanted && is_current && cause != Cause::sa_down &&
            result.asked >= cache_.last_news(query))
            cache_.fail(query, failure);
        return;
    }

    // An answer that is too old to keep is still reason enough to doubt what disagrees with it.
    Conflicts conflicts;
    const bool is_latest = cache_.find_conflicts(query, path, result.asked, conflicts);
    act_on(conflicts);
    if (!is_current || !is_latest)
        return;
    if (path)
        remember(query, *path, result.asked);
    else
        cache_.fail(query, failure);
}

void PathFinder::complete_bulk(const PathQuery& kind, const SaResult& result)
{
    const auto* rows = std::get_if<std::vector<Path>>(&result.body);
    if (!rows)
        return;
    scheduler_.stats().bulk_rows += rows->size();
    const auto query_for = [&](const Path& row) {
        PathQuery query = kind;
        query.dgid = row.dgid;
        return query;
    };

    // Judge every row before acting on any: forgetting a port would outdate this very table.
    std::vector<const Path*> news;
    Conflicts conflicts;
    std::set<Gid> seen;
    for (const Path& row : *rows) {
        const PathQuery query = query_for(row);
        // Of several paths to one port, the first is the one that a single query would give.
        if (answers(query, row) && seen.insert(row.dgid).second &&
            cache_.find_conflicts(query, row, result.asked, conflicts) &&
            cache_.is_current(result.epoch, row.dgid.guid))
            news.push_back(&row);
    }
    act_on(conflicts);

    for (const Path* row : news) {
        const PathQuery query = query_for(*row);
        if (cache_.answers().size() < context_.policy.paths.capacity ||
            cache_.answers().contains(query) || cache_.lookup(query)) {
            remember(query, *row, result.asked);
            close_lookup(query);
        }
    }
}

// Where the SA has chosen the partition, its answer also serves the kernel, which always names one.
// Only a QoS rule could tell the two questions apart.
void PathFinder::remember(const PathQuery& query, const Path& path, Time asked)
{
    cache_.remember(query, path, Origin::sa, asked);
    if (query.pkey || !query.is_plain() ||
        port_.find_pkey(path.pkey.as_full_member()) != path.pkey ||
        cache_.answers().size() >= context_.policy.paths.capacity ||
        context_.now >= session_.ignores_qos_until())
        return;
    PathQuery in_partition = query;
    in_partition.pkey = path.pkey;
    cache_.store_if_missing(in_partition, path, Origin::sa, asked);
}

void PathFinder::act_on(const Conflicts& conflicts)
{
    if (conflicts.everything)
        doubt_all("the SA has changed a path's SL, MTU or packet lifetime");
    else
        cache_.forget(conflicts.ports, conflicts.reassigned_lids);
}

void PathFinder::doubt_all(std::string_view reason)
{
    if (const size_t dropped = cache_.forget_all(); dropped > 0)
        context_.out.events.push_back(
            {LogLevel::info, port_.name(), fmt::format("{}; dropped {} paths", reason, dropped)});
}

void PathFinder::doubt(const Gid& port, std::string_view reason)
{
    if (!cache_.mentions(port))
        return;
    const size_t dropped = cache_.forget({port.guid});
    context_.out.events.push_back(
        {LogLevel::debug, port_.name(),
         fmt::format("{}; dropped {} paths to {}", reason, dropped, to_string(port))});
}

size_t PathFinder::forget_all()
{
    bulk_.forget_bursts();
    // Their source or partition may be gone, so they must choose again.
    std::vector<PathQuery> refreshes;
    for (const auto& [query, lookup] : cache_.lookups()) {
        context_.wake(lookup.waiters);
        if (lookup.waiters.empty())
            refreshes.push_back(query);
    }
    for (const PathQuery& query : refreshes)
        close_lookup(query);
    return cache_.forget_all();
}

} // namespace ibr
