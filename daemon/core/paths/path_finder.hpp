// SPDX-License-Identifier: MIT
#pragma once

#include "paths/bulk_planner.hpp"
#include "paths/path_cache.hpp"
#include "sa/sa_session.hpp"

namespace ibr {

// Gives one port's paths: from the cache, or by one SA query for all who ask the same.
class PathFinder {
public:
    PathFinder(Context& context, SaScheduler& scheduler, SaSession& session, const PortInfo& port)
        : context_(context), scheduler_(scheduler), session_(session), port_(port),
          cache_(context, port), bulk_(context, scheduler, port)
    {
    }

    // If this is pending, the options's waiter is woken when it is worth asking again.
    StageResult<Path> find(const PathQuery& query, const LookupOptions& options);
    void leave(const PathQuery& query, RequestId waiter);

    void complete(const SaResult& result);
    size_t forget_all();
    // Drops the paths, says why, and leaves the lookups in progress to ask again.
    void doubt_all(std::string_view reason);
    void doubt(const Gid& port, std::string_view reason);

    BulkPlanner& bulk() { return bulk_; }
    [[nodiscard]] const BulkPlanner& bulk() const { return bulk_; }

    PathCache& cache() { return cache_; }
    [[nodiscard]] const PathCache& cache() const { return cache_; }

private:
    StageResult<Path> start_lookup(const PathQuery& query, const LookupOptions& options);
    void refresh(const PathQuery& query, const LookupOptions& options);
    void complete_single(const PathQuery& query, const SaResult& result);
    void complete_bulk(const PathQuery& kind, const SaResult& result);
    void remember(const PathQuery& query, const Path& path, Time asked);
    void act_on(const Conflicts& conflicts);
    void close_lookup(const PathQuery& query);

    Context& context_;
    SaScheduler& scheduler_;
    SaSession& session_;
    const PortInfo& port_;
    PathCache cache_;
    BulkPlanner bulk_;
};

} // namespace ibr
