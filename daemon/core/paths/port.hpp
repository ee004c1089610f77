// SPDX-License-Identifier: MIT
#pragma once

#include "paths/path_finder.hpp"
#include "sa/sa_session.hpp"

namespace ibr {

// One InfiniBand port: its state, its dealings with the SA, and its paths.
class Port {
public:
    // Paths from an earlier run are kept only if no sign of change could be heard for less time.
    static constexpr std::chrono::seconds longest_unobserved_time{10};

    Port(Context& context, PortId id, PortInfo info);
    Port(const Port&) = delete;
    Port& operator=(const Port&) = delete;
    ~Port() = default;

    // After an event: voids the paths, and sends nothing until update() tells what the port is now.
    // The session must then be restarted.
    void hold();
    // Voids the paths if anything differs. Returns whether it did, in which case the session must
    // be planned anew and restarted.
    bool update(PortInfo info);
    void on_reply(sa::Reply reply);
    void on_notices(const std::set<Guid>& ports);

    void expire();
    void dispatch();
    [[nodiscard]] Time next_deadline() const;

    // The query for a hint whose ends and P_Key are filled in, without what cannot change the
    // answer. Lowers good_until if it relies on what the SA said of its capabilities.
    PathQuery normalise(PathQuery hint, Time& good_until);
    // Why a service ID or a type of service may change a path here, or Cause::none if neither can.
    // Lowers good_until likewise.
    Cause qos_omission(Time& good_until);
    // Whether it would be in vain to make a client wait this long for the SA.
    [[nodiscard]] bool is_sa_slow(Duration wait) const;
    // From the moment that the SA is found to be down until it answers again.
    [[nodiscard]] bool has_outage() const { return has_outage_; }
    [[nodiscard]] bool is_held() const { return is_held_; }
    [[nodiscard]] PathQuery plain_query(Gid destination, Pkey pkey) const;

    void seed(const RouteSeed& seed, Time written);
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

private:
    void reset_for_new_sa();
    void collect();
    void follow_sa_health();
    void close_subscription_gap();
    void report(LogLevel level, std::string text);
    void report_state();

    Context& context_;
    PortId id_;
    PortInfo info_;
    SaScheduler scheduler_;
    SaSession session_;
    PathFinder paths_;
    Time opened_at_;
    SaHealth sa_health_ = SaHealth::unknown;
    bool has_outage_ = false;
    bool is_held_ = false;
};

using Ports = std::map<PortId, Port>;

} // namespace ibr
