// SPDX-License-Identifier: MIT
// Plans, sends, repeats and withdraws one port's registrations with the SA.
#include "sa/sa_session.hpp"

#include <fmt/format.h>

namespace ibr {
namespace {

using namespace std::chrono_literals;

// A new SM makes every node of the fabric register again at the same moment, so each node waits for
// a random part of this time.
constexpr Duration restart_spread = 1s;
constexpr Duration first_retry_pause = 1s;
constexpr unsigned most_retry_doublings = 9;
constexpr unsigned most_registration_failures = 10; // they take about ten minutes

// For each new member, OpenSM routes the whole group again and answers no query meanwhile. Joins
// that arrive together share that work. So a node joins on the next half second of the wall clock,
// together with the other nodes that have just started.
constexpr Duration join_period = 500ms;

constexpr std::array traps = {sa::Trap::gid_in_service, sa::Trap::gid_out_of_service};

bool is_withdrawal(const sa::Query& query)
{
    const auto* request = std::get_if<sa::Subscribe>(&query);
    return request && !request->subscribe;
}

bool is_refusal(const SaResult& result)
{
    return result.cause == Cause::no_path ||
           (result.cause == Cause::sa_refused && !result.got_busy);
}

} // namespace

std::vector<sa::Join> SaSession::joins_for(Pkey pkey) const
{
    const Policy& policy = context_.policy;
    const auto join = [&](uint8_t mtu, uint8_t rate) {
        // Like IPoIB, we set the full member bit even for a limited member. If a group is made
        // without that bit, OpenSM refuses every other limited member.
        return sa::Join{peer::group_mgid(pkey, rate, mtu), port_.gid(), pkey.as_full_member(), mtu,
                        rate};
    };
    std::vector joins{
        join(mtu_code(policy.multicast.min_mtu), rate_code(policy.multicast.min_rate_mbps))};
    const sa::Join fastest = join(port_.mtu, port_.rate);
    if (policy.paths.source == PathPolicy::Source::multicast && port_.rate != 0 &&
        fastest != joins.front())
        joins.push_back(fastest);
    return joins;
}

void SaSession::plan(const std::vector<Pkey>& multicast_pkeys)
{
    std::vector<sa::Query> wanted;
    if (port_.active && !closing_) {
        wanted.emplace_back(sa::GetClassPortInfo{});
        if (context_.policy.sa.notices && port_.has_reports)
            for (const sa::Trap trap : traps)
                wanted.emplace_back(sa::Subscribe{trap});
        if (context_.policy.multicast.enabled && port_.has_verbs)
            for (const Pkey pkey : multicast_pkeys)
                for (const sa::Join& join : joins_for(pkey))
                    wanted.emplace_back(join);
    }
    replace_registrations(wanted);
}

void SaSession::close()
{
    closing_ = true;
    replace_registrations({});
}

// Groups are never left, because each departure would make the SM route the group again, at every
// restart of the daemon. Only subscriptions are withdrawn.
void SaSession::replace_registrations(const std::vector<sa::Query>& wanted)
{
    const auto is_wanted = [&](const sa::Query& query) {
        return std::find(wanted.begin(), wanted.end(), query) != wanted.end();
    };
    std::vector<SaRegistration> kept;
    for (const SaRegistration& registration : registrations_) {
        if (is_wanted(registration.query)) {
            kept.push_back(registration);
            continue;
        }
        const bool unsent = !registration.job || scheduler_.withdraw(*registration.job);
        context_.out.memberships_changed |= registration.group.has_value();
        const auto* request = std::get_if<sa::Subscribe>(&registration.query);
        if (request && (registration.may_be_registered || !unsent || !request->subscribe) &&
            port_.active && scheduler_.health() != SaHealth::down &&
            !is_wanted(sa::Subscribe{request->trap}))
            kept.push_back({sa::Subscribe{request->trap, false}, context_.now});
    }
    for (const sa::Query& query : wanted)
        if (std::none_of(kept.begin(), kept.end(),
                         [&](const SaRegistration& other) { return other.query == query; }))
            kept.push_back({query, std::holds_alternative<sa::Join>(query)
                                       ? context_.next_wall_clock_multiple(join_period)
                                       : context_.now});
    registrations_ = std::move(kept);
}

void SaSession::schedule(SaRegistration& registration, Time due)
{
    if (registration.job && !scheduler_.withdraw(*registration.job))
        registration.may_be_registered = true;
    registration.job.reset();
    registration.due = due;
}

void SaSession::repeat(SaRegistration& registration, Time due)
{
    schedule(registration, due);
    registration.failures = 0;
    registration.done = false;
}

void SaSession::restart()
{
    supports_qos_.reset();
    restarted_at_ = context_.now;
    const Time due = context_.now + context_.jitter(restart_spread, 0, 1);
    for (SaRegistration& registration : registrations_) {
        context_.out.memberships_changed |= registration.group.has_value();
        registration.group.reset();
        repeat(registration, due);
    }
}

// Groups need no new join here, because an SM that has forgotten them raises a port event. A port
// without verbs does not hear that event. It has no groups either, but it may have subscriptions,
// so those are repeated.
void SaSession::resume()
{
    // The reply that ends an outage is usually a probe's, which says again whether QoS is on.
    supports_qos_.reset();
    const Time due = context_.now + context_.jitter(restart_spread, 0, 1);
    for (SaRegistration& registration : registrations_) {
        registration.retry_not_before = Time::min();
        if (registration.due != Time::max() ||
            (registration.done && std::holds_alternative<sa::Subscribe>(registration.query)))
            repeat(registration, due);
    }
}

void SaSession::renew_class_port_info()
{
    for (SaRegistration& registration : registrations_)
        if (std::holds_alternative<sa::GetClassPortInfo>(registration.query) && !registration.job &&
            registration.due == Time::max())
            schedule(registration, std::max(context_.now, registration.retry_not_before));
}

// This ignores the back-off, because an SA that refuses the query still shows that it is alive.
void SaSession::check()
{
    if (scheduler_.last_reply_at() >= context_.now - sign_of_life_age)
        return;
    for (SaRegistration& registration : registrations_)
        if (std::holds_alternative<sa::GetClassPortInfo>(registration.query) && !registration.job)
            schedule(registration, context_.now);
}

bool SaSession::is_checking() const
{
    return scheduler_.health() != SaHealth::down &&
           std::any_of(registrations_.begin(), registrations_.end(),
                       [&](const SaRegistration& registration) {
                           return std::holds_alternative<sa::GetClassPortInfo>(
                                      registration.query) &&
                                  (registration.job || registration.due <= context_.now);
                       });
}

Time SaSession::qos_off_until()
{
    if (!supports_qos_.has_value()) {
        renew_class_port_info();
        return Time::min();
    }
    const Time expiry = qos_learned_ + context_.policy.paths.max_age;
    const Time renewal = std::min(qos_refresh_at_, expiry);
    if (context_.now >= renewal)
        renew_class_port_info();
    if (*supports_qos_)
        return Time::min();
    // Answers in the shared table expire at the renewal time. A client then asks the daemon, which
    // renews this knowledge before it runs out.
    return context_.now < renewal ? renewal : expiry;
}

void SaSession::step()
{
    if (scheduler_.health() == SaHealth::down)
        return;
    for (SaRegistration& registration : registrations_) {
        if (registration.due <= context_.now) {
            registration.due = Time::max();
            registration.job =
                scheduler_.submit(registration.query, SaScheduler::Priority::control);
        }
    }
}

void SaSession::complete(const SaResult& result)
{
    // The reply to one of the scheduler's probes is a ClassPortInfo too.
    if (const auto* info = std::get_if<sa::ClassPortInfo>(&result.body))
        learn_qos(info->supports_qos, result.asked);

    const auto registration =
        std::find_if(registrations_.begin(), registrations_.end(),
                     [&](const SaRegistration& other) { return other.job == result.job; });
    if (registration == registrations_.end())
        return;
    registration->job.reset();
    registration->may_be_registered |=
        result.cause != Cause::sa_refused && result.cause != Cause::no_path;
    if (is_withdrawal(registration->query))
        registrations_.erase(registration);
    else if (result.cause == Cause::none)
        succeed(*registration, result);
    else
        fail(*registration, result);
}

void SaSession::learn_qos(bool is_supported, Time asked)
{
    if (asked < restarted_at_ || (supports_qos_ && asked < qos_learned_))
        return;
    supports_qos_ = is_supported;
    qos_learned_ = asked;
    qos_refresh_at_ = context_.refresh_point(asked, context_.policy.paths.max_age);
}

void SaSession::succeed(SaRegistration& registration, const SaResult& result)
{
    if (const auto* join = std::get_if<sa::Join>(&registration.query)) {
        const auto* group = std::get_if<sa::Group>(&result.body);
        if (!group || group->path.dgid != join->mgid || raw(group->path.dlid) <= max_unicast_lid) {
            fail(registration, {.cause = Cause::sa_refused});
            return;
        }
        registration.group = group->path;
        context_.out.memberships_changed = true;
    }
    registration.done = true;
    registration.failures = 0;
    registration.retry_not_before = Time::min();
}

void SaSession::fail(SaRegistration& registration, const SaResult& result)
{
    registration.retry_not_before =
        context_.back_off(first_retry_pause, registration.failures++, most_retry_doublings);
    // A ClassPortInfo query has no retry timer. The next request that needs it sends it again.
    if (std::holds_alternative<sa::GetClassPortInfo>(registration.query))
        return;

    const bool gives_up = is_refusal(result) || (result.was_ignored && registration.failures > 1) ||
                          registration.failures >= most_registration_failures;
    if (gives_up && result.cause != Cause::sa_down)
        report_giving_up(registration.query, result);
    else
        registration.due = registration.retry_not_before;
}

void SaSession::report_giving_up(const sa::Query& query, const SaResult& result)
{
    const char* verb = is_refusal(result) ? "refuses" : "has not accepted our requests";
    if (const auto* join = std::get_if<sa::Join>(&query)) {
        const bool is_too_slow = mtu_bytes(join->mtu) > mtu_bytes(port_.mtu) ||
                                 rate_mbps(join->rate) > rate_mbps(port_.rate);
        context_.out.events.push_back(
            {LogLevel::warning, port_.name(),
             fmt::format("the SA {} to join us to {}; {}. No multicast there until the next port "
                         "event or restart",
                         verb, to_string(join->mgid),
                         is_too_slow
                             ? "multicast.min_mtu or multicast.min_rate is more than this port has"
                             : "the subnet manager's log may say why")});
    } else if (query == sa::Query{sa::Subscribe{traps.front()}}) {
        context_.out.events.push_back(
            {LogLevel::info, port_.name(),
             fmt::format("the SA {} to send notices; going on without them", verb)});
    }
}

Time SaSession::next_deadline() const
{
    Time next = Time::max();
    if (scheduler_.health() != SaHealth::down)
        for (const SaRegistration& registration : registrations_)
            next = std::min(next, registration.due);
    return next;
}

bool SaSession::is_subscribed() const
{
    return std::count_if(registrations_.begin(), registrations_.end(),
                         [](const SaRegistration& registration) {
                             return std::holds_alternative<sa::Subscribe>(registration.query) &&
                                    registration.done;
                         }) == std::ssize(traps);
}

std::vector<Path> SaSession::groups(Pkey pkey) const
{
    std::vector<Path> joined;
    for (const sa::Join& join : joins_for(pkey)) {
        const auto registration = std::find_if(
            registrations_.begin(), registrations_.end(), [&](const SaRegistration& other) {
                return other.group && other.query == sa::Query{join};
            });
        if (registration == registrations_.end())
            break;
        joined.push_back(*registration->group);
    }
    return joined;
}

} // namespace ibr
