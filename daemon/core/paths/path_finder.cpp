// SPDX-License-Identifier: MIT
// Starts, shares and refreshes path lookups, and takes the SA's answers into the cache.
#include "paths/path_finder.hpp"

#include "text.hpp"

#include <fmt/format.h>

namespace ibr {
namespace {

using Priority = SaScheduler::Priority;

// A node that has had no request for this long is idle, and need not learn when the SA is back.
constexpr std::chrono::seconds idle_time(30);

// Only a bulk reply can contradict more ports than this. Dropping them one by one would hold up the
// loop, and that reply is about to refill the cache.
constexpr size_t max_conflicting_ports = 1'024;

} // namespace

StageResult<Path> PathFinder::find(const PathQuery& query, const LookupOptions& options)
{
    // The map goes first, because its answers are seconds old where the cache's may be minutes.
    if (const auto found = options.only_since ? std::nullopt : map_.find(query))
        return *found;

    const PathPolicy& policy = context_.policy.paths;
    const bool sa_is_down = scheduler_.health() == SaHealth::down;
    scheduler_.keep_probing(context_.now + idle_time);

    // A peer's path is not the SA's word, however new it is.
    if (const PathCache::Entry* entry = cache_.find(query);
        entry && !(options.only_since && entry->origin == Origin::peer)) {
        StageResult<Path> found = entry->result(policy.max_age);
        if (entry->satisfies(options, context_.now, policy.max_age)) {
            // A path that a peer gave is refreshed by asking the peer.
            if (context_.now >= found.good_until && !sa_is_down && entry->origin != Origin::peer &&
                ask_in_background(query, options))
                bulk_.note_miss(query);
            return found;
        }
        found.stale = true;
        if (sa_is_down &&
            entry->satisfies(options, context_.now, policy.max_age + policy.serve_stale))
            return found;
    }
    if (const auto found =
            sa_is_down && !options.only_since ? map_.find_stale(query) : std::nullopt)
        return *found;
    if (const Cause cause = cache_.failure(query, options, context_.now); cause != Cause::none)
        return {.cause = cause};
    // The SA may still have an open lookup's query in its queue. If we refused the request, its
    // client would send the SA a second copy.
    if (sa_is_down && !cache_.lookup(query))
        return {.cause = Cause::sa_down};
    return start_lookup(query, options);
}

std::optional<HeldPath> PathFinder::locate(const Path& path) const
{
    const PathQuery query{{.dgid = path.dgid,
                           .sgid = path.sgid,
                           .service_id = path.service_id,
                           .reversible = true,
                           .pkey = path.pkey}};
    return map_.gives(query, path) ? HeldPath{query, Origin::map} : cache_.locate(path);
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

// Returns false if the query is under way, has just failed, or finds the queue full.
bool PathFinder::ask_in_background(const PathQuery& query, const LookupOptions& options)
{
    if (cache_.lookup(query) || cache_.failure(query, options, context_.now) != Cause::none ||
        scheduler_.queued(Priority::background) >= limits::prefetches + limits::refreshes)
        return false;
    cache_.open(query).first.work =
        scheduler_.submit(sa::GetPath{query}, Priority::background, options.owner);
    return true;
}

bool PathFinder::take_map(const MapOffer& offer)
{
    const bool was_in_use = map_.state() == MapState::in_use;
    const std::optional<LeaseNews> news = map_.take(offer);
    if (!news)
        return false;
    drop_outdated(*news);
    // The map may now answer what these requests wait for.
    if (!was_in_use && map_.state() == MapState::in_use)
        for (const auto& [query, lookup] : cache_.lookups())
            context_.wake(lookup.waiters);
    return true;
}

void PathFinder::drop_outdated(const LeaseNews& news)
{
    size_t dropped = 0;
    if (news.everything)
        dropped = cache_.invalidate_everything();
    else if (news.everything_before)
        dropped = cache_.invalidate_learned_before(*news.everything_before);
    else
        dropped = cache_.invalidate_ports(news.ports, news.lids);
    if (dropped > 0)
        context_.out.events.push_back(
            {news.ports.empty() ? LogLevel::info : LogLevel::debug, port_.name(),
             fmt::format("the fabric map's lease tells of a change; dropped {}",
                         count_text(dropped, "path"))});
}

void PathFinder::check_map()
{
    if (const std::optional<PathQuery> query = map_.step();
        query && scheduler_.health() != SaHealth::down)
        ask_in_background(*query, {.since = context_.now});
}

void PathFinder::leave(const PathQuery& query, RequestId waiter)
{
    const PathCache::Lookup* unwanted = cache_.leave(query, waiter);
    if (unwanted && scheduler_.withdraw(unwanted->work))
        cache_.close(query);
}

bool PathFinder::close_lookup(const PathQuery& query)
{
    const auto lookup = cache_.close(query);
    if (!lookup)
        return false;
    context_.wake(lookup->waiters);
    return !scheduler_.withdraw(lookup->work) && !lookup->waiters.empty();
}

void PathFinder::complete(SaResult result)
{
    const auto* rows = std::get_if<std::vector<Path>>(&result.body);
    if (rows && std::holds_alternative<sa::GetBulkPaths>(result.query)) {
        scheduler_.stats().bulk_rows += rows->size();
        import_.emplace(context_, cache_, std::move(result));
        continue_import();
        return;
    }
    if (const auto* single = std::get_if<sa::GetPath>(&result.query))
        complete_single(single->query, result);
    bulk_.complete(result);
}

// A lease names a changed port by its own GUID, where the path may have an alias or pass a router.
bool PathFinder::is_current_path(Epoch epoch, const Path& path) const
{
    const std::optional<Guid> at_lid = map_.port_at(path.dlid);
    return cache_.is_current(epoch, path.dgid.guid) &&
           (!at_lid || cache_.is_current(epoch, *at_lid));
}

void PathFinder::complete_single(const PathQuery& query, const SaResult& result)
{
    // A bulk reply may have answered this query first, and a new lookup may have begun since.
    const PathCache::Lookup* lookup = cache_.lookup(query);
    const bool is_wanted = lookup && lookup->work == result.job;
    const bool was_for_requests = is_wanted && !lookup->waiters.empty();
    if (is_wanted)
        close_lookup(query);

    const StageResult<Path> answer = answer_in(result, query);
    const Cause cause = answer.cause;
    const auto path = cause == Cause::none ? std::optional(answer.value) : std::nullopt;

    // The waiters were woken above. If nothing is stored here, they ask again.
    const bool is_current = path ? is_current_path(result.epoch, *path)
                                 : cache_.is_current(result.epoch, query.dgid.guid);
    const PathCache::Failure failure{cause, result.asked,
                                     context_.now + context_.policy.paths.failure_age};
    if (!path && cause != Cause::no_path) {
        if (is_wanted && is_current && cause != Cause::sa_down &&
            result.asked >= cache_.last_learned(query))
            cache_.fail(query, failure);
        return;
    }

    // Even an answer that is too old to store invalidates what it contradicts.
    Conflicts conflicts;
    const bool is_latest = cache_.find_conflicts(query, path, result.asked, conflicts);
    if (is_current)
        map_.compare(query, path, result.asked);
    invalidate(conflicts);
    if (!is_current || !is_latest)
        return;
    if (path && was_for_requests)
        context_.stats.savings.charge(*path);
    if (path)
        remember(query, *path, result.asked);
    else
        cache_.fail(query, failure);
}

void PathFinder::continue_import()
{
    BulkImport& import = import_.value();
    if (!import.is_storing()) {
        const std::optional<Conflicts> conflicts = import.compare_rows();
        if (!conflicts)
            return;
        invalidate(*conflicts);
        import.begin_storing();
    }
    while (const Path* row = import.next_row()) {
        const PathQuery query = import.query_for(*row);
        map_.compare(query, *row, import.result().asked);
        // A row that nobody has asked for evicts nothing.
        if (cache_.answers().size() < context_.policy.paths.capacity ||
            cache_.answers().contains(query) || cache_.lookup(query)) {
            remember(query, *row, import.result().asked);
            if (close_lookup(query))
                context_.stats.savings.charge(*row);
        }
    }
    if (import.is_done()) {
        bulk_.complete(import.result());
        import_.reset();
    }
}

// If the SA chose the partition, its answer also serves the kernel, which always names one. Only a
// QoS rule could give the two queries different answers.
void PathFinder::remember(const PathQuery& query, const Path& path, Time asked)
{
    cache_.remember(query, path, Origin::sa, asked);
    if (query.pkey || !query.is_plain() ||
        port_.find_pkey(path.pkey.as_full_member()) != path.pkey ||
        cache_.answers().size() >= context_.policy.paths.capacity ||
        context_.now >= session_.qos_off_until())
        return;
    PathQuery in_partition = query;
    in_partition.pkey = path.pkey;
    cache_.store_if_missing(in_partition, path, Origin::sa, asked);
}

void PathFinder::invalidate(const Conflicts& conflicts)
{
    if (conflicts.everything)
        invalidate_everything("the SA has changed a path's SL, MTU or packet lifetime");
    else if (conflicts.ports.size() > max_conflicting_ports)
        invalidate_everything(
            fmt::format("the SA has changed the paths to {} ports", conflicts.ports.size()));
    else
        invalidate_ports(conflicts.ports, conflicts.reassigned_lids);
}

size_t PathFinder::invalidate_ports(const std::set<Guid>& ports, const std::set<Lid>& lids)
{
    map_.doubt(ports);
    return cache_.invalidate_ports(ports, lids);
}

void PathFinder::note_datagram(const Gid& port, Lid lid)
{
    map_.note_lid(port, lid);
    if (cache_.has_other_lid(port, lid))
        invalidate_port(port, "it sent a datagram from another LID");
}

std::set<Guid> PathFinder::ports_at(Lid lid) const
{
    std::set<Guid> ports = cache_.ports_at(lid);
    if (const std::optional<Guid> in_map = map_.port_at(lid))
        ports.insert(*in_map);
    return ports;
}

void PathFinder::invalidate_everything(std::string_view reason)
{
    map_.doubt_everything();
    if (const size_t dropped = cache_.invalidate_everything(); dropped > 0)
        context_.out.events.push_back(
            {LogLevel::info, port_.name(),
             fmt::format("{}; dropped {}", reason, count_text(dropped, "path"))});
}

void PathFinder::invalidate_port(const Gid& port, std::string_view reason)
{
    map_.doubt({port.guid});
    // A dead peer's neighbour entry fails again and again, and each new epoch would make the
    // queries by LID that are under way start over.
    if (!cache_.mentions(port))
        return;
    const size_t dropped = cache_.invalidate_ports({port.guid});
    context_.out.events.push_back({LogLevel::debug, port_.name(),
                                   fmt::format("{}; dropped {} to {}", reason,
                                               count_text(dropped, "path"), to_string(port))});
}

size_t PathFinder::reset()
{
    bulk_.forget_bursts();
    map_.doubt_everything();
    // The source or the partition of a lookup may be gone, so its requests must choose again.
    std::vector<PathQuery> refreshes;
    for (const auto& [query, lookup] : cache_.lookups()) {
        context_.wake(lookup.waiters);
        if (lookup.waiters.empty())
            refreshes.push_back(query);
    }
    for (const PathQuery& query : refreshes)
        close_lookup(query);
    return cache_.invalidate_everything();
}

} // namespace ibr
