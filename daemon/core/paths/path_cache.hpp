// SPDX-License-Identifier: MIT
#pragma once

#include "cache.hpp"
#include "sa/sa_scheduler.hpp"

namespace ibr {

// What the SA's answers have shown to be wrong in the cache.
struct Conflicts {
    std::set<Guid> ports;
    std::set<Lid> reassigned_lids; // whichever port the cache has at one of these has lost it
    // A new SL, MTU or packet lifetime comes from the SM's policy or routes, not from one peer.
    bool everything = false;
};

// One port's paths, and the rules by which news voids them.
class PathCache : public Cache<PathQuery, Path, JobId> {
public:
    PathCache(Context& context, const PortInfo& port) : Cache(context), port_(port) {}

    [[nodiscard]] Epoch epoch() const { return epoch_; }
    [[nodiscard]] Time changed_at() const { return changed_at_; }
    // Whether nothing has happened since that epoch that could touch the destination. A zero GUID
    // stands for a destination that could be any port.
    [[nodiscard]] bool is_current(Epoch epoch, Guid destination) const;
    // Call when no reply is awaited, since only replies need the list of changes.
    void settle() { changed_.clear(); }

    // Weighs the SA's answer (nothing: no such path) against the cache, and adds to the conflicts
    // what cannot be true beside it. Returns whether it is the latest word, and so fit to
    // keep: of two answers that disagree and were under way together, either may be the older.
    bool find_conflicts(const PathQuery& query, const std::optional<Path>& answer, Time asked,
                        Conflicts& conflicts) const;
    // Whether a path or a failure is cached for this port, or a query for it is under way.
    [[nodiscard]] bool mentions(const Gid& port) const;
    [[nodiscard]] bool has_other_lid(const Gid& port, Lid lid) const;

    void remember(const PathQuery& query, const Path& path, Origin origin, Time learned);
    // For what did not come from the SA just now: it may fill a gap, but never replaces anything.
    bool store_if_missing(const PathQuery& query, const Path& path, Origin origin, Time learned);

    // These return the number of answers dropped.
    size_t forget_all() { return forget_since(Time::min()); }
    size_t forget_since(Time learned);
    // Unlike the others, this still believes the replies to come.
    size_t clear() { return erase_since(Time::min()); }
    size_t forget(const std::set<Guid>& ports, const std::set<Lid>& lids = {});

private:
    [[nodiscard]] bool contradicts(const PathQuery& cached_query, const Path& cached,
                                   const PathQuery& query, const std::optional<Path>& answer) const;
    void next_epoch();
    size_t erase_since(Time learned);

    const PortInfo& port_;
    Epoch epoch_{};
    Epoch oldest_current_{};
    std::map<Guid, Epoch> changed_;
    Time changed_at_ = Time::min();
};

} // namespace ibr
