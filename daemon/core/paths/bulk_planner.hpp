// SPDX-License-Identifier: MIT
#pragma once

#include "sa/sa_scheduler.hpp"

namespace ibr {

// Decides when one table costs the SA less than a burst of single queries.
//
// The rule: a table is fetched once a burst, for one partition and set of constraints, has missed
// as many different destinations as an eighth of the subnet's ports, and at least 32. A burst lasts
// until a minute passes without a miss, because a loaded SA slows the misses down just when a table
// would help most. The subnet's size is the top of the nearest switch's forwarding table. It is
// asked for only once the highest LID that we have seen would allow a table; if the SA refuses to
// tell, the subnet counts as full.
//
// In a job launch every node earns its table at the same moment, and OpenSM would queue minutes of
// them. So on a large subnet the SA's own answers let them in, a few for each turn of its queue.
class BulkPlanner {
public:
    BulkPlanner(Context& context, SaScheduler& scheduler, const PortInfo& port)
        : context_(context), scheduler_(scheduler), port_(port)
    {
    }

    void note_miss(const PathQuery& query);
    // Takes all the port's results; the rows of a table are the caller's.
    void complete(const SaResult& result);
    void forget_bursts();
    // For a new SA, which may answer what the last one ignored.
    void reset_for_new_sa();

    [[nodiscard]] bool is_ignored() const { return is_ignored_; }
    // About how many single queries will be answered before a table that has this path is asked
    // for. Nothing if no such table is in prospect.
    [[nodiscard]] std::optional<size_t> answers_before_bulk_query(const PathQuery& query) const;

private:
    struct Burst {
        std::vector<Guid> missed; // sorted
        Time last_miss = Time::min();
        Time quiet_until = Time::min();
    };

    [[nodiscard]] bool justifies_bulk_query(const Burst& burst) const;
    void plan(std::optional<Duration> latency = {});
    bool admits_bulk_query(std::optional<Duration> latency);
    void complete_own(const SaResult& result);
    void close_burst(const PathQuery& kind, const SaResult& table);
    void ask(const sa::Query& query);
    void set_subnet_size(size_t lids);

    Context& context_;
    SaScheduler& scheduler_;
    const PortInfo& port_;
    std::map<PathQuery, Burst> bursts_; // by the query without its destination
    std::optional<size_t> subnet_size_; // in ports
    Lid highest_lid_seen_{};
    bool last_was_ignored_ = false;
    bool is_ignored_ = false;
    std::optional<JobId> job_;
    unsigned timeouts_ = 0;
    Time retry_at_ = Time::min();
};

} // namespace ibr
