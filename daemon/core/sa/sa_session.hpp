// SPDX-License-Identifier: MIT
// Keeps one port registered with the SA: its subscriptions, its multicast groups, and what it knows
// of the SA's QoS.
#pragma once

#include "sa/sa_scheduler.hpp"

namespace ibr {

// A registration is a query that a port must make to each SA that it meets. There are three kinds:
// the ClassPortInfo query, which says whether QoS is on, a subscription to notices, and a multicast
// join.
//
// A registration that fails is repeated only while it may still succeed, because an idle node must
// send nothing.
class SaSession {
public:
    // For this long after a reply, the SA counts as alive without another query.
    static constexpr std::chrono::seconds sign_of_life_age{2};

    SaSession(Context& context, SaScheduler& scheduler, const PortInfo& port)
        : context_(context), scheduler_(scheduler), port_(port)
    {
    }

    // Adds and removes registrations to match the policy. The P_Keys are those of the endpoints
    // that have an address.
    void plan(const std::vector<Pkey>& multicast_pkeys);
    // Call for a new SA. It forgets what the last SA said, and repeats every registration.
    void restart();
    // Call when the SA is back after an outage. It repeats the subscriptions, and the registrations
    // that were waiting for a retry.
    void resume();
    // Withdraws the subscriptions, and makes no more registrations.
    void close();
    // Sends a ClassPortInfo query, unless the SA has answered within sign_of_life_age.
    void check();

    void step();
    void complete(const SaResult& result);
    [[nodiscard]] Time next_deadline() const;

    // The time until which QoS is known to be off, so that queries may leave out service IDs and
    // QoS classes. It also asks the SA again if that knowledge is missing or due for renewal.
    Time qos_off_until();
    // Takes what the SA said no earlier than `asked`, unless something later is known.
    void learn_qos(bool is_supported, Time asked);
    [[nodiscard]] std::optional<bool> supports_qos() const { return supports_qos_; }
    [[nodiscard]] bool is_checking() const;
    [[nodiscard]] bool is_subscribed() const;
    [[nodiscard]] bool is_closed() const { return closing_ && registrations_.empty(); }
    // The groups that the port has joined in this partition. The group that all nodes share comes
    // first. The list is empty until the port has joined that one.
    [[nodiscard]] std::vector<Path> groups(Pkey pkey) const;

private:
    struct SaRegistration {
        sa::Query query;
        Time due;
        std::optional<JobId> job;
        unsigned failures = 0;
        Time retry_not_before = Time::min(); // after a failure
        bool done = false;
        bool may_be_registered = false; // the SA may have it, even if no reply has said so
        std::optional<Path> group;
    };

    [[nodiscard]] std::vector<sa::Join> joins_for(Pkey pkey) const;
    void replace_registrations(const std::vector<sa::Query>& wanted);
    void schedule(SaRegistration& registration, Time due);
    void repeat(SaRegistration& registration, Time due);
    void renew_class_port_info();
    void succeed(SaRegistration& registration, const SaResult& result);
    void fail(SaRegistration& registration, const SaResult& result);
    void report_giving_up(const sa::Query& query, const SaResult& result);

    Context& context_;
    SaScheduler& scheduler_;
    const PortInfo& port_;
    std::vector<SaRegistration> registrations_;
    bool closing_ = false;
    Time restarted_at_ = Time::min();

    std::optional<bool> supports_qos_;
    Time qos_learned_;
    Time qos_refresh_at_;
};

} // namespace ibr
