// SPDX-License-Identifier: MIT
// One port's use of the fabric map: when it may answer, and what makes it stop.
#pragma once

#include "paths/lease_holder.hpp"

namespace ibr {

// The map's answers are not copied into the path cache, where they would outlive their lease. They
// do enter the shared table, so this class puts its own invalidations in the outbox.
class PortMap {
public:
    // A port in use compares one answer with the SA's about this often.
    static constexpr std::chrono::minutes check_period{1};

    struct Counters {
        uint64_t hits = 0;
        uint64_t comparisons = 0;
        uint64_t mismatches = 0;
    };

    PortMap(Context& context, PortId id, const PortInfo& port)
        : context_(context), id_(id), port_(port)
    {
    }

    // The caller must drop the cached paths that the news is about.
    std::optional<LeaseNews> take(const MapOffer& offer);
    void turn_off();

    std::optional<StageResult<Path>> find(const PathQuery& query);
    // For when the SA is down. It uses a lease that lapsed at most paths.serve_stale ago.
    [[nodiscard]] std::optional<StageResult<Path>> find_stale(const PathQuery& query) const;
    // Whether find() gives this path for the query. It counts no hit.
    [[nodiscard]] bool gives(const PathQuery& query, const Path& path) const
    {
        return state() == MapState::in_use && look_up_undoubted(query) == path;
    }

    // For signs of change that the publisher may not have seen yet. They count until a later lease.
    void doubt(const std::set<Guid>& ports);
    void doubt_everything();
    // Doubts the port if the map has another LID for it.
    void note_lid(const Gid& port, Lid lid);
    // Ends the stale answers. A lease in force stays, because the publisher still hears the SA.
    void forget_lapsed_lease();
    // Call with each current answer of the SA. An empty answer means "no such path".
    void compare(const PathQuery& query, const std::optional<Path>& answer, Time asked);

    // Logs a change of state, and returns the query that is due to be checked, if there is one.
    std::optional<PathQuery> step();
    [[nodiscard]] Time next_deadline() const;

    [[nodiscard]] MapState state() const;
    [[nodiscard]] MapVerdict verdict() const;
    // Why find() has no answer to this query.
    [[nodiscard]] std::string why_not(const PathQuery& query) const;
    // Whether the lease in force describes this port's present SM, even if it gives no paths.
    [[nodiscard]] bool knows_the_sm() const
    {
        return state() == MapState::in_use || state() > MapState::other_sm;
    }
    // Without a later lease, not even a stale answer is given from this time on.
    [[nodiscard]] Time last_answer_at() const;
    [[nodiscard]] std::optional<Guid> port_at(Lid lid) const;
    // Null while the map is off.
    [[nodiscard]] const LeaseHolder* holder() const { return holder_ ? &*holder_ : nullptr; }
    [[nodiscard]] const Counters& counters() const { return counters_; }

private:
    struct Contradiction {
        std::optional<Path> from_sa;
        std::string reason;
    };

    [[nodiscard]] const fabric::MapView* view() const
    {
        return holder_ ? holder_->view() : nullptr;
    }
    [[nodiscard]] MapVerdict judge_fit() const;
    [[nodiscard]] MapState state_but_for_time() const;
    [[nodiscard]] bool is_left_to_sa(const PathQuery& query) const;
    [[nodiscard]] std::optional<Path> look_up(const PathQuery& query) const;
    [[nodiscard]] std::optional<Path> look_up_undoubted(const PathQuery& query) const;
    [[nodiscard]] StageResult<Path> result_with(const Path& path) const;
    void plan_check(const PathQuery& query);
    void unshare_everything();
    void log_state();

    Context& context_;
    PortId id_;
    const PortInfo& port_;
    std::optional<LeaseHolder> holder_;
    MapVerdict fit_; // of the lease and its map to this port
    std::optional<Time> all_doubted_at_;
    std::map<Guid, Time> doubted_at_;
    std::map<PathQuery, Contradiction> contradictions_; // each must be resolved by itself

    PathQuery to_check_;
    Time check_at_ = Time::max();
    MapState logged_state_ = MapState::off;
    Counters counters_;
};

} // namespace ibr
