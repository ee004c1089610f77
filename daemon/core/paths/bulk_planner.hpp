// SPDX-License-Identifier: MIT
// Decides when one bulk query (a GetTable) costs the SA less than a burst of single path queries.
#pragma once

#include "sa/sa_scheduler.hpp"

namespace ibr {

// A burst is a run of cache misses for one partition and one set of constraints. It justifies a
// bulk query once it has missed as many different destinations as an eighth of the subnet's ports,
// and at least 32. A burst lasts until a minute passes without a miss. That is long, because a
// loaded SA slows the misses down just when a bulk query would help most.
//
// The subnet's size is the top of the nearest switch's forwarding table. Two size queries find it:
// a LinkRecord names the switch, and its SwitchInfoRecord has the top. They are sent only once the
// highest LID seen so far would allow a bulk query. If the SA refuses them, the subnet counts as
// full.
//
// In a job launch, all nodes want a bulk query at the same moment, and OpenSM would queue minutes
// of work. So on a large subnet, each single answer gives the port only a chance to send its bulk
// query. The slower the SA is, the smaller is that chance.
class BulkPlanner {
public:
    BulkPlanner(Context& context, SaScheduler& scheduler, const PortInfo& port)
        : context_(context), scheduler_(scheduler), port_(port)
    {
    }

    void note_miss(const PathQuery& query);
    // Call with every SA result of the port. The caller stores the rows of a bulk reply.
    void complete(const SaResult& result);
    void forget_bursts();
    // Call for a new SA, which may answer the queries that the last one ignored.
    void reset_for_new_sa();

    // Whether the SA has been found to drop bulk queries or size queries.
    [[nodiscard]] bool is_ignored() const { return is_ignored_; }
    // About how many single queries will be answered before the port sends a bulk query that covers
    // this path. Returns nothing if no such bulk query is expected.
    [[nodiscard]] std::optional<size_t> answers_before_bulk_query(const PathQuery& query) const;

private:
    struct Burst {
        std::vector<Guid> missed; // sorted
        Time last_miss = Time::min();
        Time suspended_until = Time::min(); // misses do not count until then
    };

    [[nodiscard]] bool justifies_bulk_query(const Burst& burst) const;
    void plan(std::optional<Duration> latency = {});
    bool admits_bulk_query(std::optional<Duration> latency);
    void complete_own(const SaResult& result);
    void close_burst(const PathQuery& kind, const SaResult& result);
    void ask(const sa::Query& query);
    void set_subnet_size(size_t lids);

    Context& context_;
    SaScheduler& scheduler_;
    const PortInfo& port_;
    std::map<PathQuery, Burst> bursts_; // keyed by the query without its destination
    std::optional<size_t> subnet_size_; // in ports
    Lid highest_lid_seen_{};
    bool last_was_ignored_ = false;
    bool is_ignored_ = false;
    std::optional<JobId> job_;
    unsigned unserved_queries_ = 0; // size and bulk queries in a row that met silence or BUSY
    Time retry_at_ = Time::min();
};

} // namespace ibr
