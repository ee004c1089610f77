// SPDX-License-Identifier: MIT
// One port's cached paths, indexed by destination GUID and LID, and the rules that invalidate them.
#pragma once

#include "cache.hpp"
#include "sa/sa_scheduler.hpp"

namespace ibr {

// What the SA's answers have shown to be wrong in the cache.
struct Conflicts {
    std::set<Guid> ports;
    std::set<Lid> reassigned_lids; // a port that the cache has at one of these has lost it
    // A new SL, MTU or packet lifetime comes from the SM's policy or routes, not from one peer.
    bool everything = false;
};

// Sorts queries by destination GUID, and then by LID. Those that name only a LID come first.
struct ByDestination {
    bool operator()(const PathQuery& one, const PathQuery& other) const
    {
        if (one.dgid.guid != other.dgid.guid)
            return one.dgid.guid < other.dgid.guid;
        return one.dlid != other.dlid ? one.dlid < other.dlid : one < other;
    }
};

// Whether the path joins the two ends that the query names, in the partition that it names.
bool is_answer_to(const PathQuery& query, const Path& path);
// The path in the result of a single query. A record that is no answer to it counts as a refusal.
StageResult<Path> answer_in(const SaResult& result, const PathQuery& query);

// Where a path is kept, and as the answer to which query.
struct HeldPath {
    PathQuery query;
    Origin origin{};
};

// A path that was asked for by GID is sorted by its GUID and indexed by its LID. A path that was
// asked for by LID is sorted by its LID and indexed by its GUID. So no invalidation needs a scan.
//
// An invalidation also starts a new epoch. Each query carries the epoch in which it was sent, so a
// reply that was under way during an invalidation cannot bring the old path back.
class PathCache : public Cache<PathQuery, Path, JobId, ByDestination> {
public:
    PathCache(Context& context, PortId id, const PortInfo& port)
        : Cache(context), id_(id), port_(port)
    {
    }

    [[nodiscard]] Epoch epoch() const { return epoch_; }
    [[nodiscard]] Time invalidated_at() const { return invalidated_at_; }
    // Whether no invalidation since that epoch was about the destination. A zero GUID stands for a
    // destination that could be any port.
    [[nodiscard]] bool is_current(Epoch epoch, Guid destination) const;
    // Call this when no reply is awaited. Only replies need to know which ports were invalidated.
    void forget_past_epochs() { invalidated_in_.clear(); }

    // Compares the SA's answer with the cache, and adds whatever contradicts it to the conflicts.
    // An empty answer means "no such path". Returns whether the answer may be stored. It may not if
    // it contradicts one that arrived while it was under way, because either could be the older.
    bool find_conflicts(const PathQuery& query, const std::optional<Path>& answer, Time asked,
                        Conflicts& conflicts) const;
    // Whether a path or a failure is cached for this port, or a query for it is under way.
    [[nodiscard]] bool mentions(const Gid& port) const;
    [[nodiscard]] bool has_path_to(const Gid& port) const;
    // Whether the SA last said, however long ago, that this partition has no path to the port.
    [[nodiscard]] bool has_had_no_path(const Gid& port, Pkey pkey) const;
    [[nodiscard]] std::optional<HeldPath> locate(const Path& path) const;
    [[nodiscard]] bool has_other_lid(const Gid& port, Lid lid) const;
    [[nodiscard]] std::set<Guid> ports_at(Lid lid) const;

    void remember(const PathQuery& query, const Path& path, Origin origin, Time learned);
    // For a path that the SA has not just given. It fills a gap, but replaces no valid entry.
    // Returns whether it was stored.
    bool store_if_missing(const PathQuery& query, const Path& path, Origin origin, Time learned);

    // These start a new epoch, and return the number of paths that they dropped.
    size_t invalidate_ports(const std::set<Guid>& ports, const std::set<Lid>& lids = {});
    size_t invalidate_learned_between(Time from, Time until);
    size_t invalidate_learned_before(Time time); // and refuses such paths from now on
    size_t invalidate_everything();
    // This one keeps the epoch, so the replies that are under way still count.
    size_t drop_everything();

private:
    void invalidate(const Item& item, Invalidations& out) const override;
    void invalidate_all(Invalidations& out) const override;
    [[nodiscard]] uint64_t index_key(const Item& item) const override;

    template <typename Visit>
    void for_paths_to(Guid port, size_t limit, Visit visit) const;
    template <typename Visit>
    void for_paths_at(Lid lid, size_t limit, Visit visit) const;

    [[nodiscard]] Lid base_lid(Lid lid) const;
    [[nodiscard]] bool contradicts(const PathQuery& cached_query, const Path& cached,
                                   const PathQuery& query, const std::optional<Path>& answer) const;
    void start_epoch();
    void outdate_all_replies();
    void erase_failures_of(Guid port);

    PortId id_;
    const PortInfo& port_;
    Epoch epoch_{};
    Epoch oldest_current_{};
    std::map<Guid, Epoch> invalidated_in_;
    Time invalidated_at_ = Time::min();
};

} // namespace ibr
