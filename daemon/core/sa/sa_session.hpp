// SPDX-License-Identifier: MIT
#pragma once

#include "sa/sa_scheduler.hpp"

namespace ibr {

// What a port must learn from, or register with, each SA that it meets: its capabilities, the
// subscriptions to notices, and multicast groups. Each is a registration. One that fails is tried
// again only while there is hope, because an idle node must send nothing.
class SaSession {
public:
    // How long an answer from the SA shows that it is alive.
    static constexpr std::chrono::seconds sign_of_life_age{2};

    SaSession(Context& context, SaScheduler& scheduler, const PortInfo& port)
        : context_(context), scheduler_(scheduler), port_(port)
    {
    }

    // Brings the registrations in line with the policy. The P_Keys are those of endpoints with
    // addresses.
    void plan(const std::vector<Pkey>& multicast_pkeys);
    // For a new SA: forgets what the last one said, and does everything again.
    void restart();
    // For an SA that is back after an outage.
    void resume();
    // Withdraws the subscriptions and does nothing more.
    void close();
    // Asks the SA for a sign of life, unless it has just given one.
    void check();

    void step();
    void complete(const SaResult& result);
    [[nodiscard]] Time next_deadline() const;

    // Until when service IDs and QoS classes may be left out of queries. Renews that knowledge.
    Time ignores_qos_until();
    [[nodiscard]] std::optional<bool> supports_qos() const { return supports_qos_; }
    [[nodiscard]] bool is_checking() const;
    [[nodiscard]] bool is_subscribed() const;
    [[nodiscard]] bool is_closed() const { return closing_ && registrations_.empty(); }
    // The groups that the partition has joined, the common one first; none without that one.
    [[nodiscard]] std::vector<Path> groups(Pkey pkey) const;

private:
    struct SaRegistration {
        sa::Query query;
        Time due;
        std::optional<JobId> job;
        unsigned failures = 0;
        Time retry_not_before = Time::min(); // after a failure
        bool done = false;
        bool may_be_on_record = false; // at the SA, even if no reply has said so
        std::optional<Path> group;
    };

    [[nodiscard]] std::vector<sa::Join> joins_for(Pkey pkey) const;
    void replace_registrations(const std::vector<sa::Query>& wanted);
    void schedule(SaRegistration& registration, Time due);
    void repeat(SaRegistration& registration, Time due);
    void renew_class_port_info();
    void learn_qos(bool is_supported, Time asked);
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
