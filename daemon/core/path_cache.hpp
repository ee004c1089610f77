// SPDX-License-Identifier: MIT
#pragma once

#include "cache.hpp"
#include "sa_scheduler.hpp"

namespace ibr {

// One port's paths, and the rules by which news voids them.
class PathCache : public Cache<PathQuery, Path, JobId> {
public:
    PathCache(Context& context, const PortInfo& port) : Cache(context), port_(port) {}

    [[nodiscard]] Epoch epoch() const { return epoch_; }
    [[nodiscard]] Time changed_at() const { return changed_at_; }
    // Whether nothing has happened since that epoch that could touch the destination. A zero GUID
    // stands for a destination that could be any port.
    [[nodiscard]] bool is_current(Epoch epoch, Guid destination) const;
    // Call when no query is in flight, since only those need the list of changes.
    void settle() { changed_.clear(); }

    // Weighs the SA's answer (nothing: no such path) against the cache, and adds the ports whose
    // cached paths cannot be true beside it. Returns whether it is the latest word, and so fit to
    // keep: of two answers that disagree and were under way together, either may be the older.
    bool weigh(const PathQuery& query, const std::optional<Path>& answer, Time asked,
               std::set<Guid>& contradicted) const;

    void remember(const PathQuery& query, const Path& path, Origin origin, Time learned);
    // For what did not come from the SA just now: it may fill a gap, but never replaces anything.
    bool offer(const PathQuery& query, const Path& path, Origin origin, Time learned);

    // Both return the number of answers dropped.
    size_t forget_all();
    size_t forget(const std::set<Guid>& ports);

private:
    [[nodiscard]] bool contradicts(const PathQuery& cached_query, const Path& cached,
                                   const PathQuery& query, const std::optional<Path>& answer) const;
    void next_epoch();

    const PortInfo& port_;
    Epoch epoch_{};
    Epoch oldest_current_{};
    std::map<Guid, Epoch> changed_;
    Time changed_at_ = Time::min();
};

} // namespace ibr
