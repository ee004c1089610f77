// SPDX-License-Identifier: MIT
// Gives one port's paths: from the fabric map, from the cache, or by one SA query for all requests
// that ask the same.
#pragma once

#include "paths/bulk_import.hpp"
#include "paths/bulk_planner.hpp"
#include "paths/port_map.hpp"
#include "sa/sa_session.hpp"

namespace ibr {

class PathFinder {
public:
    PathFinder(Context& context, SaScheduler& scheduler, SaSession& session, PortId id,
               const PortInfo& port)
        : context_(context), scheduler_(scheduler), session_(session), port_(port),
          cache_(context, id, port), bulk_(context, scheduler, port), map_(context, id, port)
    {
    }

    // If the result is pending, the waiter in the options is woken when it should ask again.
    StageResult<Path> find(const PathQuery& query, const LookupOptions& options);
    void leave(const PathQuery& query, RequestId waiter);
    // Finds a path that was given out, if the map or the cache still has it.
    [[nodiscard]] std::optional<HeldPath> locate(const Path& path) const;

    // Takes any result of the port's scheduler. Do not call it during an import.
    void complete(SaResult result);
    // A large bulk reply takes several turns. Call continue_import() in each of them.
    [[nodiscard]] bool is_importing() const { return import_.has_value(); }
    void continue_import();

    // Returns whether the offer was a new lease.
    bool take_map(const MapOffer& offer);
    // Logs the map's state, and compares one of its answers with the SA's when that is due.
    void check_map();

    // The next four are for signs of change, which also make the map wait for a later lease.
    // Drops every path, and makes the requests that wait for one start again from their source.
    // Returns the number of paths.
    size_t reset();
    // Returns the number of paths.
    size_t invalidate_ports(const std::set<Guid>& ports, const std::set<Lid>& lids = {});
    // These drop paths and log the reason. A lookup in progress asks again when its reply comes.
    void invalidate_everything(std::string_view reason);
    void invalidate_port(const Gid& port, std::string_view reason);

    // The LID that a peer sends from is a sign of change if the cache or the map has another.
    void note_datagram(const Gid& port, Lid lid);
    [[nodiscard]] std::set<Guid> ports_at(Lid lid) const;

    PortMap& map() { return map_; }
    [[nodiscard]] const PortMap& map() const { return map_; }

    BulkPlanner& bulk() { return bulk_; }
    [[nodiscard]] const BulkPlanner& bulk() const { return bulk_; }

    PathCache& cache() { return cache_; }
    [[nodiscard]] const PathCache& cache() const { return cache_; }

private:
    StageResult<Path> start_lookup(const PathQuery& query, const LookupOptions& options);
    bool ask_in_background(const PathQuery& query, const LookupOptions& options);
    void drop_outdated(const LeaseNews& news);
    [[nodiscard]] bool is_current_path(Epoch epoch, const Path& path) const;
    void complete_single(const PathQuery& query, const SaResult& result);
    void remember(const PathQuery& query, const Path& path, Time asked);
    void invalidate(const Conflicts& conflicts);
    // Returns whether requests were waiting for a query that is still in flight.
    bool close_lookup(const PathQuery& query);

    Context& context_;
    SaScheduler& scheduler_;
    SaSession& session_;
    const PortInfo& port_;
    PathCache cache_;
    BulkPlanner bulk_;
    PortMap map_;
    std::optional<BulkImport> import_;
};

} // namespace ibr
