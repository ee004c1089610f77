// SPDX-License-Identifier: MIT
#include "sa_session.hpp"

#include <fmt/format.h>

namespace ibr {
namespace {

using namespace std::chrono_literals;

// A new SM makes every node of the fabric register again at the same moment.
constexpr Duration restart_spread = 1s;
constexpr Duration first_chore_retry = 1s;
constexpr unsigned most_chore_doublings = 9;

constexpr std::array traps = {sa::Trap::gid_in_service, sa::Trap::gid_out_of_service};

bool is_withdrawal(const sa::Query& query)
{
    const auto* request = std::get_if<sa::Subscribe>(&query);
    return request && !request->subscribe;
}

} // namespace

std::vector<sa::Join> SaSession::joins_for(Pkey pkey) const
{
    const Policy& policy = context_.policy;
    const auto join = [&](uint8_t mtu, uint8_t rate) {
        return sa::Join{peer::group_mgid(pkey, rate, mtu), port_.gid(), pkey, mtu, rate};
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
    replace_chores(wanted);
}

void SaSession::close()
{
    closing_ = true;
    replace_chores({});
}

// Groups are never left: each departure would make the SM reroute them, on every restart.
void SaSession::replace_chores(const std::vector<sa::Query>& wanted)
{
    const auto is_wanted = [&](const sa::Query& query) {
        return std::find(wanted.begin(), wanted.end(), query) != wanted.end();
    };
    std::vector<Chore> kept;
    for (const Chore& chore : chores_) {
        if (is_wanted(chore.query)) {
            kept.push_back(chore);
            continue;
        }
        const bool unsent = !chore.job || scheduler_.withdraw(*chore.job);
        context_.out.memberships_changed |= chore.group.has_value();
        const auto* request = std::get_if<sa::Subscribe>(&chore.query);
        if (request && (chore.may_be_on_record || !unsent || !request->subscribe) && port_.active &&
            scheduler_.health() != SaHealth::down && !is_wanted(sa::Subscribe{request->trap}))
            kept.push_back({sa::Subscribe{request->trap, false}, context_.now});
    }
    for (const sa::Query& query : wanted)
        if (std::none_of(kept.begin(), kept.end(),
                         [&](const Chore& c) { return c.query == query; }))
            kept.push_back({query, context_.now});
    chores_ = std::move(kept);
}

void SaSession::schedule(Chore& chore, Time due)
{
    if (chore.job && !scheduler_.withdraw(*chore.job))
        chore.may_be_on_record = true;
    chore.job.reset();
    chore.due = due;
}

void SaSession::restart()
{
    supports_qos_.reset();
    for (Chore& chore : chores_) {
        context_.out.memberships_changed |= chore.group.has_value();
        chore.group.reset();
    }
    repeat();
}

void SaSession::repeat()
{
    const Time due = context_.now + context_.jitter(restart_spread, 0, 1);
    for (Chore& chore : chores_) {
        schedule(chore, due);
        chore.failures = 0;
        chore.done = false;
    }
}

void SaSession::renew_class_port_info()
{
    for (Chore& chore : chores_)
        if (std::holds_alternative<sa::GetClassPortInfo>(chore.query) && !chore.job &&
            chore.failures == 0)
            schedule(chore, context_.now);
}

// Even during a back-off: an SA that refuses the query still shows that it is alive.
void SaSession::check()
{
    if (scheduler_.last_heard() >= context_.now - sign_of_life_age)
        return;
    for (Chore& chore : chores_)
        if (std::holds_alternative<sa::GetClassPortInfo>(chore.query) && !chore.job)
            schedule(chore, context_.now);
}

bool SaSession::is_checking() const
{
    return scheduler_.health() != SaHealth::down &&
           std::any_of(chores_.begin(), chores_.end(), [&](const Chore& chore) {
               return std::holds_alternative<sa::GetClassPortInfo>(chore.query) &&
                      (chore.job || chore.due <= context_.now);
           });
}

Time SaSession::ignores_qos_until()
{
    if (!supports_qos_.has_value())
        return Time::min();
    const Time expiry = qos_learned_ + context_.policy.paths.max_age;
    const Time renewal = std::min(qos_refresh_at_, expiry);
    if (context_.now >= renewal)
        renew_class_port_info();
    if (*supports_qos_)
        return Time::min();
    // Clients of the shared table must come back while there is still time to renew.
    return context_.now < renewal ? renewal : expiry;
}

void SaSession::step()
{
    if (scheduler_.health() == SaHealth::down)
        return;
    for (Chore& chore : chores_) {
        if (chore.due <= context_.now) {
            chore.due = Time::max();
            chore.job = scheduler_.submit(chore.query, SaScheduler::Priority::control);
        }
    }
}

void SaSession::complete(const SaResult& result)
{
    const auto chore = std::find_if(chores_.begin(), chores_.end(),
                                    [&](const Chore& c) { return c.job == result.job; });
    if (chore == chores_.end())
        return;
    chore->job.reset();
    chore->may_be_on_record |= result.cause != Cause::sa_refused && result.cause != Cause::no_path;
    if (is_withdrawal(chore->query))
        chores_.erase(chore);
    else if (result.cause == Cause::none)
        succeed(*chore, result);
    else
        fail(*chore, result.cause);
}

void SaSession::succeed(Chore& chore, const SaResult& result)
{
    if (const auto* join = std::get_if<sa::Join>(&chore.query)) {
        const auto* group = std::get_if<sa::Group>(&result.body);
        if (!group || group->path.dgid != join->mgid || raw(group->path.dlid) <= max_unicast_lid) {
            fail(chore, Cause::sa_refused);
            return;
        }
        chore.group = group->path;
        context_.out.memberships_changed = true;
    }
    if (const auto* info = std::get_if<sa::ClassPortInfo>(&result.body)) {
        if (supports_qos_ == !info->supports_qos)
            ++context_.revision;
        supports_qos_ = info->supports_qos;
        qos_learned_ = result.asked;
        qos_refresh_at_ = context_.refresh_point(result.asked, context_.policy.paths.max_age);
    }
    chore.done = true;
    chore.failures = 0;
}

void SaSession::fail(Chore& chore, Cause cause)
{
    const bool is_refusal = cause == Cause::no_path || cause == Cause::sa_refused;
    if (is_refusal && chore.failures == 0) {
        if (const auto* join = std::get_if<sa::Join>(&chore.query))
            context_.out.events.push_back(
                {LogLevel::warning, port_.name(),
                 fmt::format("the SA refuses to join us to {}; check multicast.min_mtu and "
                             "multicast.min_rate against the fabric",
                             to_string(join->mgid))});
        else if (chore.query == sa::Query{sa::Subscribe{traps.front()}})
            context_.out.events.push_back(
                {LogLevel::info, port_.name(),
                 "the SA refuses to send notices; paths.max_age alone bounds staleness"});
    }
    chore.due = context_.back_off(first_chore_retry, chore.failures++, most_chore_doublings);
}

Time SaSession::next_deadline() const
{
    Time next = Time::max();
    if (scheduler_.health() != SaHealth::down)
        for (const Chore& chore : chores_)
            next = std::min(next, chore.due);
    return next;
}

bool SaSession::is_subscribed() const
{
    return std::count_if(chores_.begin(), chores_.end(), [](const Chore& chore) {
               return std::holds_alternative<sa::Subscribe>(chore.query) && chore.done;
           }) == std::ssize(traps);
}

std::vector<Path> SaSession::groups(Pkey pkey) const
{
    std::vector<Path> joined;
    for (const sa::Join& join : joins_for(pkey)) {
        const auto chore = std::find_if(chores_.begin(), chores_.end(), [&](const Chore& c) {
            return c.group && c.query == sa::Query{join};
        });
        if (chore == chores_.end())
            break;
        joined.push_back(*chore->group);
    }
    return joined;
}

} // namespace ibr
