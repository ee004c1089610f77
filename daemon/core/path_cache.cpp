// SPDX-License-Identifier: MIT
#include "path_cache.hpp"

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
    if (cached_query == query)
        return answer != cached;
    if (answer && raw(answer->dlid) >> port_.lmc != raw(cached.dlid) >> port_.lmc)
        return true;
    if (cached_query.pkey != query.pkey || cached_query.sgid != query.sgid)
        return false;
    if (!answer && query.is_plain())
        return true;

    // Two different queries disagree only if each one's answer would have done for the other.
    const bool same_policy = cached_query.service_id == query.service_id &&
                             cached_query.qos_class == query.qos_class &&
                             cached_query.has_qos_class == query.has_qos_class;
    return same_policy && query.is_met_by(cached) &&
           (!answer || (cached_query.is_met_by(*answer) && *answer != cached));
}

bool PathCache::weigh(const PathQuery& query, const std::optional<Path>& answer, Time asked,
                      std::set<Guid>& contradicted) const
{
    bool is_latest = asked >= last_news(query) && asked >= newest_evicted_;
    const auto compare = [&](const PathQuery& cached_query, const Entry& entry) {
        if (contradicts(cached_query, entry.value, query, answer)) {
            contradicted.insert(entry.value.dgid.guid);
            is_latest = is_latest && entry.stored <= asked;
        }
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

void PathCache::remember(const PathQuery& query, const Path& path, Origin origin, Time learned)
{
    const PathPolicy& policy = context_.policy.paths;
    store(query, {path, learned, context_.refresh_point(learned, policy.max_age), origin},
          policy.capacity);
}

bool PathCache::offer(const PathQuery& query, const Path& path, Origin origin, Time learned)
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
    changed_at_ = context_.now;
    // Even if nothing was cached: the shared table may hold what we have since evicted.
    ++context_.revision;
}

size_t PathCache::forget_all()
{
    next_epoch();
    oldest_current_ = epoch_;
    changed_.clear();
    erase_failures([](const PathQuery&) { return true; });
    return erase_answers([](const PathQuery&, const Entry&) { return true; });
}

size_t PathCache::forget(const std::set<Guid>& ports)
{
    if (ports.empty())
        return 0;
    next_epoch();
    for (const Guid port : ports)
        changed_[port] = epoch_;
    if (changed_.size() > max_changes) {
        oldest_current_ = epoch_;
        changed_.clear();
    }

    // A port's alias GUIDs, and the subnets behind a router, share its LID.
    std::set<int> lids;
    const auto lid_of = [&](const Entry& entry) { return raw(entry.value.dlid) >> port_.lmc; };
    for (const auto& [query, entry] : answers())
        if (ports.contains(entry.value.dgid.guid))
            lids.insert(lid_of(entry));

    erase_failures(
        [&](const PathQuery& query) { return !query.dgid || ports.contains(query.dgid.guid); });
    if (lids.empty())
        return 0;
    return erase_answers(
        [&](const PathQuery&, const Entry& entry) { return lids.contains(lid_of(entry)); });
}

} // namespace ibr
