// SPDX-License-Identifier: MIT
// Finds cached paths by destination, compares them with the SA's answers, and invalidates them.
#include "paths/path_cache.hpp"

namespace ibr {
namespace {

// Past this many ports, it is cheaper to repeat the queries in flight than to list the ports.
constexpr size_t max_invalidated_ports = 4'096;

// A destination has a handful of entries, unless a client tries thousands of service IDs.
constexpr size_t max_entries_compared = 64;
constexpr size_t no_limit = SIZE_MAX;

// Visits the entries whose query names that GUID. With a zero GUID, those that name only that LID.
template <typename Map, typename Visit>
void for_queries_naming(const Map& map, Guid port, Lid lid, size_t limit, Visit visit)
{
    for (auto item = map.lower_bound(PathQuery{{.dgid = {.guid = port}, .dlid = lid}});
         limit > 0 && item != map.end() && item->first.dgid.guid == port &&
         (port != Guid{} || item->first.dlid == lid);
         --limit, ++item)
        visit(*item);
}

bool is_asked_by_lid(const PathQuery& query)
{
    return query.dgid.guid == Guid{};
}

bool has_same_policy(const PathQuery& one, const PathQuery& other)
{
    return one.pkey == other.pkey && one.sgid == other.sgid && one.service_id == other.service_id &&
           one.qos_class == other.qos_class && one.has_qos_class == other.has_qos_class;
}

// Whether each query's answer would have done for the other query too.
bool are_interchangeable(const PathQuery& one, const Path& its_answer, const PathQuery& other,
                         const Path& other_answer)
{
    return one == other || (has_same_policy(one, other) && one.is_met_by(other_answer) &&
                            other.is_met_by(its_answer));
}

} // namespace

bool is_answer_to(const PathQuery& query, const Path& path)
{
    const PathQuery ends{{.dgid = query.dgid,
                          .sgid = query.sgid,
                          .dlid = query.dlid,
                          .slid = query.slid,
                          .pkey = query.pkey}};
    return ends.is_met_by(path) && path.dgid.guid != Guid{} && path.dlid != Lid{} &&
           mtu_bytes(path.mtu) != 0;
}

StageResult<Path> answer_in(const SaResult& result, const PathQuery& query)
{
    const auto* records = std::get_if<std::vector<Path>>(&result.body);
    if (records && records->size() == 1 && is_answer_to(query, records->front()))
        return {.value = records->front()};
    return {.cause = result.cause == Cause::none ? Cause::sa_refused : result.cause};
}

void PathCache::invalidate(const Item& item, Invalidations& out) const
{
    out.add(RemotePort{id_, item.second.value.dgid.guid});
}

void PathCache::invalidate_all(Invalidations& out) const
{
    out.local_ports.insert(id_);
}

uint64_t PathCache::index_key(const Item& item) const
{
    const Path& path = item.second.value;
    return is_asked_by_lid(item.first) ? raw(path.dgid.guid) : raw(path.dlid);
}

template <typename Visit>
void PathCache::for_paths_to(Guid port, size_t limit, Visit visit) const
{
    for_queries_naming(answers(), port, {}, limit, visit);
    const auto candidates = index().candidates(raw(port));
    for (size_t i = 0; i < candidates.size() && limit > 0; ++i) {
        const Item& item = *candidates[i];
        if (is_asked_by_lid(item.first) && item.second.value.dgid.guid == port) {
            visit(item);
            --limit;
        }
    }
}

template <typename Visit>
void PathCache::for_paths_at(Lid lid, size_t limit, Visit visit) const
{
    for_queries_naming(answers(), {}, lid, limit, visit);
    const auto candidates = index().candidates(raw(lid));
    for (size_t i = 0; i < candidates.size() && limit > 0; ++i) {
        const Item& item = *candidates[i];
        if (!is_asked_by_lid(item.first) && item.second.value.dlid == lid) {
            visit(item);
            --limit;
        }
    }
}

// With an LMC, a port has a block of LIDs.
Lid PathCache::base_lid(Lid lid) const
{
    return Lid{static_cast<uint16_t>(raw(lid) >> port_.lmc << port_.lmc)};
}

bool PathCache::is_current(Epoch epoch, Guid destination) const
{
    if (epoch < oldest_current_)
        return false;
    if (destination == Guid{})
        return epoch == epoch_;
    const auto invalidated = invalidated_in_.find(destination);
    return invalidated == invalidated_in_.end() || epoch >= invalidated->second;
}

bool PathCache::contradicts(const PathQuery& cached_query, const Path& cached,
                            const PathQuery& query, const std::optional<Path>& answer) const
{
    if (answer) {
        // The SA may fill in other fields differently when it is asked by LID.
        const bool is_same_kind = is_asked_by_lid(cached_query) == is_asked_by_lid(query);
        const bool differs = is_same_kind ? *answer != cached
                                          : answer->slid == cached.slid &&
                                                std::tie(answer->sl, answer->mtu, answer->rate) !=
                                                    std::tie(cached.sl, cached.mtu, cached.rate);
        return base_lid(answer->dlid) != base_lid(cached.dlid) ||
               (differs && are_interchangeable(cached_query, cached, query, *answer));
    }
    // A query without a P_Key is about every partition, and its answer is in one of them.
    const bool covers_partition =
        !query.pkey || query.pkey == (cached_query.pkey ? cached_query.pkey : cached.pkey);
    if (!covers_partition || cached_query.sgid != query.sgid)
        return false;
    return cached_query == query || query.is_plain() ||
           (has_same_policy(cached_query, query) && query.is_met_by(cached));
}

bool PathCache::find_conflicts(const PathQuery& query, const std::optional<Path>& answer,
                               Time asked, Conflicts& conflicts) const
{
    bool is_latest = asked >= last_learned(query) && asked >= newest_evicted();
    const auto compare = [&](const Item& item) {
        const auto& [cached_query, entry] = item;
        const Path& cached = entry.value;
        if (!contradicts(cached_query, cached, query, answer))
            return;
        conflicts.ports.insert(cached.dgid.guid);
        is_latest = is_latest && entry.stored <= asked;
        // A peer's path was made from a multicast group, so it says nothing of what the SA changed.
        if (!answer || entry.origin == Origin::peer)
            return;
        if (answer->dlid != cached.dlid)
            conflicts.reassigned_lids.insert(answer->dlid);
        conflicts.everything |= are_interchangeable(cached_query, cached, query, *answer) &&
                                std::tie(answer->sl, answer->mtu, answer->lifetime) !=
                                    std::tie(cached.sl, cached.mtu, cached.lifetime);
    };
    const auto compare_failure = [&](const auto& item) {
        const auto& [failed_query, failure] = item;
        if (failure.cause == Cause::no_path && failure.stored > asked &&
            contradicts(query, answer.value(), failed_query, std::nullopt))
            is_latest = false;
    };

    if (const auto same = answers().find(query); same != answers().end())
        compare(*same);
    if (!answer && !query.dgid) {
        for_paths_at(query.dlid, max_entries_compared, compare);
        return is_latest;
    }

    // The same GUID under another subnet's prefix is reached through a router, at another LID.
    const Gid destination = query.dgid ? query.dgid : answer.value().dgid;
    for_paths_to(destination.guid, max_entries_compared, [&](const Item& item) {
        const Gid& cached = item.second.value.dgid;
        if (item.first.dgid == destination || cached == (answer ? answer->dgid : destination))
            compare(item);
    });
    if (answer) {
        for_queries_naming(failures(), destination.guid, {}, max_entries_compared,
                           [&](const auto& item) {
                               if (item.first.dgid == destination)
                                   compare_failure(item);
                           });
        for_queries_naming(failures(), {}, answer->dlid, max_entries_compared, compare_failure);
    }
    return is_latest;
}

bool PathCache::mentions(const Gid& port) const
{
    bool found = has_path_to(port);
    const auto note = [&](const auto&) { found = true; };
    for_queries_naming(failures(), port.guid, {}, 1, note);
    for_queries_naming(lookups(), port.guid, {}, 1, note);
    return found;
}

bool PathCache::has_path_to(const Gid& port) const
{
    bool found = false;
    for_paths_to(port.guid, 1, [&](const auto&) { found = true; });
    return found;
}

bool PathCache::has_had_no_path(const Gid& port, Pkey pkey) const
{
    bool found = false;
    for_queries_naming(failures(), port.guid, {}, max_entries_compared, [&](const auto& item) {
        const auto& [query, failure] = item;
        found = found || (failure.cause == Cause::no_path && query.is_plain() &&
                          (!query.pkey || query.pkey.partition() == pkey.partition()));
    });
    return found;
}

std::optional<HeldPath> PathCache::locate(const Path& path) const
{
    std::optional<HeldPath> held;
    for_paths_to(path.dgid.guid, max_entries_compared, [&](const Item& item) {
        if (item.second.value == path)
            held = {item.first, item.second.origin};
    });
    return held;
}

bool PathCache::has_other_lid(const Gid& port, Lid lid) const
{
    bool found = false;
    for_paths_to(port.guid, max_entries_compared, [&](const Item& item) {
        const Path& cached = item.second.value;
        found |= (item.first.dgid == port || cached.dgid == port) &&
                 base_lid(cached.dlid) != base_lid(lid);
    });
    return found;
}

std::set<Guid> PathCache::ports_at(Lid lid) const
{
    std::set<Guid> ports;
    for_paths_at(lid, no_limit,
                 [&](const Item& item) { ports.insert(item.second.value.dgid.guid); });
    return ports;
}

void PathCache::remember(const PathQuery& query, const Path& path, Origin origin, Time learned)
{
    const PathPolicy& policy = context_.policy.paths;
    store(query, {path, learned, context_.refresh_point(learned, policy.max_age), origin},
          policy.capacity);
}

bool PathCache::store_if_missing(const PathQuery& query, const Path& path, Origin origin,
                                 Time learned)
{
    const PathPolicy& policy = context_.policy.paths;
    if (learned < invalidated_at_ || learned > context_.now ||
        learned < context_.now - policy.max_age - policy.serve_stale)
        return false;
    if (const Time known = last_learned(query);
        known >= learned || known > context_.now - policy.max_age)
        return false;
    // An entry whose query and path disagree on the destination could not be found to invalidate
    // it.
    const bool is_findable =
        is_asked_by_lid(query) ? query.dlid == path.dlid : query.dgid.guid == path.dgid.guid;
    if (!is_findable || has_other_lid(path.dgid, path.dlid))
        return false;
    remember(query, path, origin, learned);
    return true;
}

void PathCache::start_epoch()
{
    epoch_ = Epoch{static_cast<uint64_t>(epoch_) + 1};
}

void PathCache::outdate_all_replies()
{
    start_epoch();
    oldest_current_ = epoch_;
    invalidated_in_.clear();
}

size_t PathCache::drop_everything()
{
    invalidated_at_ = context_.now;
    return clear();
}

size_t PathCache::invalidate_everything()
{
    outdate_all_replies();
    return drop_everything();
}

size_t PathCache::invalidate_learned_between(Time from, Time until)
{
    outdate_all_replies();
    clear_failures();
    return erase_if([&](const PathQuery&, const Entry& entry) {
        return entry.learned >= from && entry.learned < until;
    });
}

size_t PathCache::invalidate_learned_before(Time time)
{
    invalidated_at_ = std::max(invalidated_at_, std::min(time, context_.now));
    return invalidate_learned_between(Time::min(), time);
}

// With a zero GUID, this erases the failures of every query by LID.
void PathCache::erase_failures_of(Guid port)
{
    auto item = failures().lower_bound(PathQuery{{.dgid = {.guid = port}}});
    while (item != failures().end() && item->first.dgid.guid == port)
        erase_failure(PathQuery{item++->first});
}

size_t PathCache::invalidate_ports(const std::set<Guid>& ports, const std::set<Lid>& lids)
{
    if (ports.empty())
        return 0;
    start_epoch();
    invalidated_at_ = context_.now;
    for (const Guid port : ports)
        invalidated_in_[port] = epoch_;
    if (invalidated_in_.size() > max_invalidated_ports)
        outdate_all_replies();

    // A port's alias GUIDs, and the subnets behind a router, share its LID. So paths go by LID.
    std::set<Lid> base_lids;
    for (const Lid lid : lids)
        base_lids.insert(base_lid(lid));
    for (const Guid port : ports) {
        for_paths_to(port, no_limit,
                     [&](const Item& item) { base_lids.insert(base_lid(item.second.value.dlid)); });
        erase_failures_of(port);
    }
    // A port that has come may have any LID.
    erase_failures_of({});

    std::vector<PathQuery> invalid;
    for (const Lid base : base_lids)
        for (unsigned offset = 0; offset < 1U << port_.lmc; ++offset)
            for_paths_at(Lid{static_cast<uint16_t>(raw(base) + offset)}, no_limit,
                         [&](const Item& item) { invalid.push_back(item.first); });
    for (const PathQuery& query : invalid)
        erase(query);
    return invalid.size();
}

} // namespace ibr
