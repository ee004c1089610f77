// SPDX-License-Identifier: MIT
#pragma once

#include "sa_scheduler.hpp"

namespace ibr {

// Decides when one table costs the SA less than a burst of single queries.
//
// The rule: a table is fetched once a burst, for one partition and set of constraints, has missed
// as many different destinations as an eighth of the subnet's ports (half, outside the default
// partition), and at least 32. A burst lasts until a minute passes without a miss, because a loaded
// SA slows the misses down just when a table would help most. The subnet's size is the top of the
// nearest switch's forwarding table, asked for only when a burst reaches 32; if the SA will not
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
    void reset();

private:
    struct Burst {
        std::vector<Guid> missed; // sorted
        Time last_miss = Time::min();
        Time quiet_until = Time::min();
    };

    void plan(std::optional<Duration> latency = {});
    bool admits_table(std::optional<Duration> latency);
    void complete_own(const SaResult& result);
    void ask(const sa::Query& query);
    void set_subnet_size(size_t lids);

    Context& context_;
    SaScheduler& scheduler_;
    const PortInfo& port_;
    std::map<PathQuery, Burst> bursts_; // by the query without its destination
    std::optional<size_t> subnet_size_; // in ports
    std::optional<JobId> job_;
    unsigned timeouts_ = 0;
    Time retry_at_ = Time::min();
};

} // namespace ibr
