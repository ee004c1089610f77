// SPDX-License-Identifier: MIT
// One local InfiniBand port: its state, its dealings with the SA, and its paths.
#pragma once

#include "paths/path_finder.hpp"
#include "paths/route_file_import.hpp"
#include "paths/third_party_queries.hpp"

namespace ibr {

class Port {
public:
    // Paths from an earlier run are kept only if the daemon could miss changes for less than this.
    static constexpr std::chrono::seconds longest_unobserved_time{10};

    Port(Context& context, PortId id, PortInfo info);
    Port(const Port&) = delete;
    Port& operator=(const Port&) = delete;
    ~Port() = default;

    // For a port event. It invalidates the paths, and the port sends nothing until update() says
    // what its state is now. The caller must restart the session.
    void suspend();
    // Invalidates the paths if anything has changed, and returns whether it has. If so, the caller
    // must plan the session again and restart it.
    bool update(PortInfo info);
    void on_reply(sa::Reply reply);
    void on_notices(const std::set<Guid>& ports);
    void offer_map(const MapOffer& offer);

    void expire();
    // Takes one result of the SA into the cache, or this turn's part of an import. Returns false if
    // there is nothing more to do in this turn.
    bool take_result();
    void dispatch();
    [[nodiscard]] Time next_deadline() const;

    // Turns a hint whose ends and P_Key are filled in into a query, by removing what cannot change
    // the answer. Lowers good_until if that relies on the SA's having QoS off.
    void normalise(PathQuery& hint, Time& good_until);
    // Why a service ID or a type of service may change a path here, or Cause::none if neither can.
    // Lowers good_until in the same way.
    Cause qos_omission(Time& good_until);
    // Whether the SA is unlikely to answer a client that can wait only this long.
    [[nodiscard]] bool is_sa_slow(Duration wait) const;
    // True from the moment that the SA is found to be down until it answers again.
    [[nodiscard]] bool has_outage() const { return has_outage_; }
    [[nodiscard]] bool is_suspended() const { return is_suspended_; }
    [[nodiscard]] bool is_importing() const { return paths_.is_importing() || route_file_; }
    [[nodiscard]] PathQuery plain_query(Gid destination, Pkey pkey) const;

    void import_route_file(RouteSeed seed, Time written);
    [[nodiscard]] std::vector<Snapshot::CachedPath> saved_paths() const;
    size_t restore(const std::vector<Snapshot::CachedPath>& saved);

    [[nodiscard]] PortId id() const { return id_; }
    [[nodiscard]] const PortInfo& info() const { return info_; }
    [[nodiscard]] const SaScheduler& scheduler() const { return scheduler_; }
    [[nodiscard]] const SaSession& session() const { return session_; }
    [[nodiscard]] const PathFinder& paths() const { return paths_; }
    SaScheduler& scheduler() { return scheduler_; }
    SaSession& session() { return session_; }
    PathFinder& paths() { return paths_; }
    ThirdPartyQueries& third_party() { return third_party_; }

private:
    void reset_for_new_sa();
    void collect_results();
    void complete(SaResult result);
    void follow_sa_health();
    void follow_qos(std::optional<bool> had_qos);
    void close_subscription_gap();
    void report(LogLevel level, std::string text);
    void report_state();

    Context& context_;
    PortId id_;
    PortInfo info_;
    SaScheduler scheduler_;
    SaSession session_;
    PathFinder paths_;
    ThirdPartyQueries third_party_;
    std::deque<SaResult> results_; // they wait here while a bulk reply is imported
    std::optional<RouteFileImport> route_file_;
    Time opened_at_;
    SaHealth sa_health_ = SaHealth::unknown;
    bool has_outage_ = false;
    bool is_suspended_ = false;
};

using Ports = std::map<PortId, Port>;

} // namespace ibr
