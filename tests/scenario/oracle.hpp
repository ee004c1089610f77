// SPDX-License-Identifier: MIT
#pragma once

#include "world.hpp"

#include <deque>

namespace ibr::scenario {

// Judges answers by the subnet's history and the signs of change that the core was given. It knows
// nothing of caches, keys or epochs.
class Oracle {
public:
    // Counts the subnet's states.
    using Version = uint64_t;

    explicit Oracle(const World& world) : world_(world) { note_change(); }

    void note_change();
    [[nodiscard]] Version version() const { return first_ + history_.size() - 1; }

    // Signs of change: nothing older than the present may be given from here on.
    void void_all() { floor_ = version(); }
    void void_before(Time time);
    void void_port(Guid port) { port_floors_[port] = version(); }
    // The core has heard the SA's word on this query, as of that version.
    void heard(const PathQuery& query, const std::optional<Path>& answer, Version version);

    // The query is what the client would ask the SA itself, and `since` how old the answer may be.
    // Both throw if the promise is broken.
    void check_path(const PathQuery& query, const Path& path, Time since) const;
    void check_absence(const PathQuery& query, Time since) const;
    // While a lease is in force, every answer must be as fresh as the lease. It may be older than
    // what the SA has told this node since, but not older than a port event or a notice.
    void check_leased_path(const PathQuery& query, const Path& path, Time agreed) const;

    // Whether one query's answer is a sign for the other queries about its destination. It cannot
    // be once the cache has had to evict it.
    bool compares_queries = true;

private:
    struct State {
        Subnet subnet;
        Time until = Time::max();
    };

    [[nodiscard]] bool was_said(const PathQuery& query, const std::optional<Path>& answer,
                                Time since, Version floor, bool is_leased = false) const;

    const World& world_;
    std::deque<State> history_;
    Version first_ = 0;
    Version floor_ = 0;
    Version outage_floor_ = 0; // a lease in force outlasts an outage
    std::map<Guid, Version> port_floors_;
    std::map<PathQuery, Version> query_floors_;
    std::map<Gid, std::pair<Version, Lid>> latest_lids_;
};

} // namespace ibr::scenario
