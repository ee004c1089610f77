// SPDX-License-Identifier: MIT
// Follows a port's state and its SA's health, and invalidates its paths when either changes.
#include "paths/port.hpp"

#include "text.hpp"

#include <fmt/format.h>

#include <utility>

namespace ibr {

Port::Port(Context& context, PortId id, PortInfo info)
    : context_(context), id_(id), info_(std::move(info)), scheduler_(context, id),
      session_(context, scheduler_, info_), paths_(context, scheduler_, session_, id, info_),
      third_party_(scheduler_), opened_at_(context.now)
{
    context_.out.ports_changed = true;
    report_state();
}

void Port::report(LogLevel level, std::string text)
{
    context_.out.events.push_back({level, info_.name(), std::move(text)});
}

void Port::report_state()
{
    report(LogLevel::info,
           info_.active ? fmt::format("active, GID {}, LID {}, SM at LID {}",
                                      to_string(info_.gid()), raw(info_.lid), raw(info_.sm_lid))
                        : "not active");
}

void Port::suspend()
{
    if (!std::exchange(is_suspended_, true))
        ++scheduler_.stats().invalidations;
    reset_for_new_sa();
}

bool Port::update(PortInfo info)
{
    const bool was_suspended = std::exchange(is_suspended_, false);
    if (info == info_)
        return false;
    const bool is_worth_logging =
        info.active != info_.active || (info.active && info.identity() != info_.identity());
    info_ = std::move(info);
    if (is_worth_logging)
        report_state();
    if (!was_suspended)
        ++scheduler_.stats().invalidations;
    reset_for_new_sa();
    return true;
}

void Port::reset_for_new_sa()
{
    if (const size_t dropped = paths_.reset(); dropped > 0)
        report(LogLevel::info, fmt::format("port event; dropped {}", count_text(dropped, "path")));
    scheduler_.reset_for_new_sa();
    paths_.bulk().reset_for_new_sa();
    sa_health_ = SaHealth::unknown;
    has_outage_ = false;
    context_.out.ports_changed = true;
}

void Port::on_reply(sa::Reply reply)
{
    scheduler_.on_reply(std::move(reply));
    collect_results();
}

void Port::on_notices(const std::set<Guid>& ports)
{
    scheduler_.stats().notices += ports.size();
    const size_t dropped = paths_.invalidate_ports(ports);
    report(LogLevel::debug, fmt::format("notice that {} came or went; dropped {}",
                                        ports.size() == 1 ? "port " + to_string(*ports.begin())
                                                          : fmt::format("{} ports", ports.size()),
                                        count_text(dropped, "path")));
}

// The lease says whether QoS is on, which spares the SA that query after each idle spell.
void Port::offer_map(const MapOffer& offer)
{
    if (!paths_.take_map(offer) || !paths_.map().knows_the_sm())
        return;
    const LeaseHolder& holder = *paths_.map().holder();
    const std::optional<bool> had_qos = session_.supports_qos();
    session_.learn_qos(holder.lease()->has_qos, holder.agreed_at() - LeaseHolder::clock_tolerance);
    follow_qos(had_qos);
}

void Port::follow_qos(std::optional<bool> had_qos)
{
    if (had_qos && had_qos != session_.supports_qos())
        paths_.invalidate_everything("the SA has turned QoS on or off");
}

void Port::expire()
{
    paths_.check_map();
    scheduler_.expire();
    collect_results();
}

void Port::collect_results()
{
    follow_sa_health();
    for (SaResult& result : scheduler_.take_results())
        results_.push_back(std::move(result));
}

bool Port::take_result()
{
    if (paths_.is_importing()) {
        paths_.continue_import();
        return !paths_.is_importing();
    }
    if (!results_.empty()) {
        complete(std::move(results_.front()));
        results_.pop_front();
        return true;
    }
    if (route_file_ && route_file_->step())
        route_file_.reset();
    return false;
}

void Port::complete(SaResult result)
{
    const bool was_subscribed = session_.is_subscribed();
    const std::optional<bool> had_qos = session_.supports_qos();
    const bool tells_of_qos = std::holds_alternative<sa::ClassPortInfo>(result.body);
    session_.complete(result);
    third_party_.complete(result);
    paths_.complete(std::move(result));
    if (!was_subscribed && session_.is_subscribed())
        close_subscription_gap();
    follow_qos(had_qos);
    // If QoS is off, lookups that differ only in their service ID can now share one query.
    if (tells_of_qos)
        for (const auto& [query, lookup] : paths_.cache().lookups())
            if (query.service_id != 0 || query.has_qos_class)
                context_.wake(lookup.waiters);
}

void Port::follow_sa_health()
{
    if (std::exchange(sa_health_, scheduler_.health()) == scheduler_.health())
        return;
    if (sa_health_ == SaHealth::down) {
        for (const auto& [query, lookup] : paths_.cache().lookups())
            context_.wake(lookup.waiters);
        if (std::exchange(has_outage_, true))
            return;
        context_.out.ports_changed = true;
        report(
            LogLevel::warning,
            fmt::format("the SA at LID {} does not answer; new lookups fail at once until it does",
                        raw(info_.sm_lid)));
        // The SA's return invalidates the paths, so we must notice it while any could be served.
        const PathPolicy& policy = context_.policy.paths;
        if (!paths_.cache().answers().empty())
            scheduler_.keep_probing(context_.now + policy.max_age + policy.serve_stale);
        scheduler_.keep_probing(paths_.map().last_answer_at());
    } else if (sa_health_ == SaHealth::up && std::exchange(has_outage_, false)) {
        report(LogLevel::info,
               fmt::format("the SA answers again; dropped {}, which may have changed meanwhile",
                           count_text(paths_.cache().drop_everything(), "path")));
        paths_.map().forget_lapsed_lease();
        context_.out.ports_changed = true;
        session_.resume();
    }
}

// We have had no notices of what changed before the subscription. If the port was opened a moment
// ago, the paths from the snapshot or the route file stay. Otherwise they could never be used.
void Port::close_subscription_gap()
{
    const bool is_short = context_.now - opened_at_ < longest_unobserved_time;
    const size_t dropped = is_short
                               ? paths_.cache().invalidate_learned_between(opened_at_, Time::max())
                               : paths_.cache().invalidate_everything();
    report(LogLevel::debug,
           fmt::format("subscribed to notices; dropped {}", count_text(dropped, "path")));
}

void Port::dispatch()
{
    // The rows that are being imported may answer the queries that wait.
    if (paths_.is_importing())
        return;
    if (!scheduler_.awaits_any() && results_.empty())
        paths_.cache().forget_past_epochs();
    if (!info_.active || is_suspended_)
        return;
    session_.step();
    scheduler_.dispatch(paths_.cache().epoch());
}

Time Port::next_deadline() const
{
    if (is_importing())
        return context_.now;
    return is_suspended_ ? Time::max()
                         : std::min({scheduler_.next_deadline(), session_.next_deadline(),
                                     paths_.map().next_deadline()});
}

void Port::normalise(PathQuery& hint, Time& good_until)
{
    // A reversible path serves every use, so all uses share one entry.
    hint.reversible = true;
    hint.preference = 0;
    if (info_.lmc == 0)
        hint.slid = {};
    for (uint8_t* field : {&hint.mtu, &hint.rate, &hint.lifetime})
        if (code_of(*field) == 0)
            *field = 0;
    hint.has_qos_class = hint.has_qos_class || hint.qos_class != 0;
    if (hint.service_id == 0 && !hint.has_qos_class)
        return;

    using ServiceId = PathPolicy::ServiceId;
    const ServiceId setting = context_.policy.paths.service_id;
    if (setting == ServiceId::never)
        hint.service_id = 0;
    if (const Time until = session_.qos_off_until(); context_.now < until) {
        good_until = std::min(good_until, until);
        hint.qos_class = 0;
        hint.has_qos_class = false;
        if (setting != ServiceId::always)
            hint.service_id = 0;
    }
}

Cause Port::qos_omission(Time& good_until)
{
    const Time until = session_.qos_off_until();
    if (session_.supports_qos() == true ||
        context_.policy.paths.service_id == PathPolicy::ServiceId::always)
        return Cause::qos_enabled;
    if (context_.now >= until)
        return Cause::qos_unknown;
    good_until = std::min(good_until, until);
    return Cause::none;
}

bool Port::is_sa_slow(Duration wait) const
{
    return scheduler_.is_slower_than(std::min(wait, SaWindow::overload_delay));
}

PathQuery Port::plain_query(Gid destination, Pkey pkey) const
{
    return {{.dgid = destination, .sgid = info_.gid(), .reversible = true, .pkey = pkey}};
}

void Port::import_route_file(RouteSeed seed, Time written)
{
    route_file_.emplace(context_, paths_.cache(), info_, std::move(seed), written);
}

std::vector<Snapshot::CachedPath> Port::saved_paths() const
{
    // The next run would not know that it must drop them when the outage ends.
    if (has_outage_)
        return {};
    std::vector<Snapshot::CachedPath> saved;
    saved.reserve(paths_.cache().answers().size());
    for (const auto& [query, entry] : paths_.cache().answers())
        saved.push_back({query, entry.value, entry.origin, entry.learned.time_since_epoch()});
    return saved;
}

size_t Port::restore(const std::vector<Snapshot::CachedPath>& saved)
{
    const bool trusts_peers = context_.policy.paths.source == PathPolicy::Source::multicast;
    size_t taken = 0;
    for (const Snapshot::CachedPath& entry : saved)
        if ((trusts_peers || entry.origin != Origin::peer) &&
            paths_.cache().store_if_missing(entry.query, entry.path, entry.origin,
                                            Time{entry.learned}))
            ++taken;
    return taken;
}

} // namespace ibr
