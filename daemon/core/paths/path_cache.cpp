// SPDX-License-Identifier: MIT
#include "paths/path_cache.hpp"

namespace ibr {
namespace {

// Past this, it is cheaper to ask again for whatever is in flight than to remember what changed.
constexpr size_t max_changes = 4'096;

// A destination has a handful of entries, unless a client tries thousands of service IDs.
constexpr int max_entries_compared = 64;

template <typename Items, typename Visit>
void for_destination(const Items& items, const Gid& destination, Visit visit)
{
    auto item = items.lower_bound(PathQuery{{.dgid = destination}});
    for (int i = 0;
         i < max_entries_compared && item != items.end() && item->first.dgid == destination;
         ++i, ++item)
        visit(item->first, item->second);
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

bool PathCache::is_current(Epoch epoch, Guid destination) const
{
    if (epoch < oldest_current_)
        return false;
    if (destination == Guid{})
        return epoch == epoch_;
    const auto change = changed_.find(destination);
    return change == changed_.end() || epoch >= change->second;
}

bool PathCache::contradicts(const PathQuery& cached_query, const Path& cached,
                            const PathQuery& query, const std::optional<Path>& answer) const
{
    if (answer)
        return raw(answer->dlid) >> port_.lmc != raw(cached.dlid) >> port_.lmc ||
               (*answer != cached && are_interchangeable(cached_query, cached, query, *answer));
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
    bool is_latest = asked >= last_news(query) && asked >= newest_evicted_;
    const auto compare = [&](const PathQuery& cached_query, const Entry& entry) {
        const Path& cached = entry.value;
        if (!contradicts(cached_query, cached, query, answer))
            return;
        conflicts.ports.insert(cached.dgid.guid);
        is_latest = is_latest && entry.stored <= asked;
        // A peer's path is made from a multicast group, and was never the SA's.
        if (!answer || entry.origin == Origin::peer)
            return;
        if (answer->dlid != cached.dlid)
            conflicts.reassigned_lids.insert(answer->dlid);
        conflicts.everything |= are_interchangeable(cached_query, cached, query, *answer) &&
                                std::tie(answer->sl, answer->mtu, answer->lifetime) !=
                                    std::tie(cached.sl, cached.mtu, cached.lifetime);
    };
    const auto compare_failure = [&](const PathQuery& failed_query, const Failure& failure) {
        if (answer && failure.cause == Cause::no_path && failure.stored > asked &&
            contradicts(query, *answer, failed_query, std::nullopt))
            is_latest = false;
    };

    if (const auto same = answers().find(query); same != answers().end())
        compare(same->first, same->second);
    if (const Gid destination = query.dgid || !answer ? query.dgid : answer->dgid) {
        for_destination(answers(), destination, compare);
        for_destination(failures(), destination, compare_failure);
    }
    return is_latest;
}

// Without a scan of the whole cache, because a dead peer's neighbour entry fails again and again.
bool PathCache::mentions(const Gid& port) const
{
    bool found = false;
    const auto note = [&](const auto&, const auto&) { found = true; };
    for (const Gid& gid : {port, Gid{Gid::link_local_prefix, port.guid}}) {
        for_destination(answers(), gid, note);
        for_destination(failures(), gid, note);
        for_destination(lookups(), gid, note);
    }
    // Paths that were asked for by LID come first.
    for (auto item = answers().begin(); !found && item != answers().end() && !item->first.dgid;
         ++item)
        found = item->second.value.dgid.guid == port.guid;
    return found;
}

bool PathCache::has_other_lid(const Gid& port, Lid lid) const
{
    bool found = false;
    for_destination(answers(), port, [&](const PathQuery&, const Entry& entry) {
        found |= raw(entry.value.dlid) >> port_.lmc != raw(lid) >> port_.lmc;
    });
    return found;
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
    if (learned < changed_at_ || learned > context_.now ||
        learned < context_.now - policy.max_age - policy.serve_stale)
        return false;
    if (const Time news = last_news(query); news >= learned || news > context_.now - policy.max_age)
        return false;
    remember(query, path, origin, learned);
    return true;
}

void PathCache::next_epoch()
{
    epoch_ = Epoch{static_cast<uint64_t>(epoch_) + 1};
    // Even if nothing was cached: the shared table may hold what we have since evicted.
    ++context_.revision;
}

size_t PathCache::erase_since(Time learned)
{
    ++context_.revision;
    if (learned == Time::min())
        changed_at_ = context_.now;
    erase_failures([](const PathQuery&) { return true; });
    return erase_answers(
        [&](const PathQuery&, const Entry& entry) { return entry.learned >= learned; });
}

size_t PathCache::forget_since(Time learned)
{
    next_epoch();
    oldest_current_ = epoch_;
    changed_.clear();
    return erase_since(learned);
}

size_t PathCache::forget(const std::set<Guid>& ports, const std::set<Lid>& lids)
{
    if (ports.empty())
        return 0;
    next_epoch();
    changed_at_ = context_.now;
    for (const Guid port : ports)
        changed_[port] = epoch_;
    if (changed_.size() > max_changes) {
        oldest_current_ = epoch_;
        changed_.clear();
    }

    // A port's alias GUIDs, and the subnets behind a router, share its LID.
    std::set<int> blocks;
    for (const Lid lid : lids)
        blocks.insert(raw(lid) >> port_.lmc);
    const auto block_of = [&](const Entry& entry) { return raw(entry.value.dlid) >> port_.lmc; };
    for (const auto& [query, entry] : answers())
        if (ports.contains(entry.value.dgid.guid))
            blocks.insert(block_of(entry));

    erase_failures(
        [&](const PathQuery& query) { return !query.dgid || ports.contains(query.dgid.guid); });
    if (blocks.empty())
        return 0;
    return erase_answers(
        [&](const PathQuery&, const Entry& entry) { return blocks.contains(block_of(entry)); });
}

} // namespace ibr
