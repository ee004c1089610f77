// SPDX-License-Identifier: MIT
#include "paths/port.hpp"

#include <fmt/format.h>

#include <utility>

namespace ibr {

Port::Port(Context& context, PortId id, PortInfo info)
    : context_(context), id_(id), info_(std::move(info)), scheduler_(context, id),
      session_(context, scheduler_, info_), paths_(context, scheduler_, session_, info_),
      opened_at_(context.now)
{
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

void Port::hold()
{
    if (!std::exchange(is_held_, true))
        ++scheduler_.stats().invalidations;
    reset_for_new_sa();
}

bool Port::update(PortInfo info)
{
    const bool was_held = std::exchange(is_held_, false);
    if (info == info_)
        return false;
    const bool is_news =
        info.active != info_.active || (info.active && info.identity() != info_.identity());
    info_ = std::move(info);
    if (is_news)
        report_state();
    if (!was_held)
        ++scheduler_.stats().invalidations;
    reset_for_new_sa();
    return true;
}

void Port::reset_for_new_sa()
{
    if (const size_t dropped = paths_.forget_all(); dropped > 0)
        report(LogLevel::info, fmt::format("port event; dropped {} paths", dropped));
    scheduler_.reset_for_new_sa();
    paths_.bulk().reset_for_new_sa();
    sa_health_ = SaHealth::unknown;
    has_outage_ = false;
}

void Port::on_reply(sa::Reply reply)
{
    scheduler_.on_reply(std::move(reply));
    collect();
}

void Port::on_notices(const std::set<Guid>& ports)
{
    scheduler_.stats().notices += ports.size();
    const size_t dropped = paths_.cache().forget(ports);
    report(LogLevel::debug, fmt::format("notice that {} came or went; dropped {} paths",
                                        ports.size() == 1 ? "port " + to_string(*ports.begin())
                                                          : fmt::format("{} ports", ports.size()),
                                        dropped));
}

void Port::expire()
{
    scheduler_.expire();
    collect();
}

void Port::collect()
{
    follow_sa_health();
    for (const SaResult& result : scheduler_.take_results()) {
        const bool was_subscribed = session_.is_subscribed();
        const std::optional<bool> had_qos = session_.supports_qos();
        session_.complete(result);
        paths_.complete(result);
        if (!was_subscribed && session_.is_subscribed())
            close_subscription_gap();
        if (had_qos && had_qos != session_.supports_qos())
            paths_.doubt_all("the SA has turned QoS on or off");
        // Those that differ only in their service ID may now share one query.
        if (std::holds_alternative<sa::ClassPortInfo>(result.body))
            for (const auto& [query, lookup] : paths_.cache().lookups())
                if (query.service_id != 0 || query.has_qos_class)
                    context_.wake(lookup.waiters);
    }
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
        report(
            LogLevel::warning,
            fmt::format("the SA at LID {} does not answer; new lookups fail at once until it does",
                        raw(info_.sm_lid)));
        // As long as a path could be served, we must learn when it is time to check it.
        const PathPolicy& policy = context_.policy.paths;
        if (!paths_.cache().answers().empty())
            scheduler_.keep_probing(context_.now + policy.max_age + policy.serve_stale);
    } else if (sa_health_ == SaHealth::up && std::exchange(has_outage_, false)) {
        report(
            LogLevel::info,
            fmt::format("the SA answers again; dropped {} paths, which may have changed meanwhile",
                        paths_.cache().clear()));
        session_.resume();
    }
}

// No notice told of what changed before now. The paths of a snapshot or a route file are spared
// if the gap is short, or neither would ever be of use.
void Port::close_subscription_gap()
{
    const bool is_short = context_.now - opened_at_ < longest_unobserved_time;
    const size_t dropped = paths_.cache().forget_since(is_short ? opened_at_ : Time::min());
    report(LogLevel::debug, fmt::format("subscribed to notices; dropped {} paths", dropped));
}

void Port::dispatch()
{
    if (!scheduler_.awaits_any())
        paths_.cache().settle();
    if (!info_.active || is_held_)
        return;
    session_.step();
    scheduler_.dispatch(paths_.cache().epoch());
}

Time Port::next_deadline() const
{
    return is_held_ ? Time::max() : std::min(scheduler_.next_deadline(), session_.next_deadline());
}

PathQuery Port::normalise(PathQuery hint, Time& good_until)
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
        return hint;

    using ServiceId = PathPolicy::ServiceId;
    const ServiceId setting = context_.policy.paths.service_id;
    if (setting == ServiceId::never)
        hint.service_id = 0;
    if (const Time until = session_.ignores_qos_until(); context_.now < until) {
        good_until = std::min(good_until, until);
        hint.qos_class = 0;
        hint.has_qos_class = false;
        if (setting != ServiceId::always)
            hint.service_id = 0;
    }
    return hint;
}

Cause Port::qos_omission(Time& good_until)
{
    const Time until = session_.ignores_qos_until();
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

void Port::seed(const RouteSeed& seed, Time written)
{
    std::vector<Pkey> pkeys = info_.pkeys;
    std::erase_if(pkeys, [](Pkey pkey) { return !pkey; });
    const char* obstacle = nullptr;
    if (!info_.active || seed.lid != info_.lid)
        obstacle = "this port had another LID when it was written";
    else if (info_.needs_grh)
        obstacle = "this port needs a GRH, and the file has no hop limits";
    else if (written < paths_.cache().changed_at())
        obstacle = "this port has come up or changed since it was written";
    else if (pkeys.size() != 1)
        obstacle = "it does not say which of this port's partitions its rows are for";
    else if (written < context_.now - context_.policy.paths.max_age)
        obstacle = "it is older than paths.max_age";
    if (obstacle) {
        report(LogLevel::warning, fmt::format("not using the route file: {}", obstacle));
        return;
    }

    size_t taken = 0;
    for (const RouteSeed::Row& row : seed.rows) {
        const bool is_loopback = info_.owns(row.lid);
        const Path path{
            .dgid = {info_.gid().prefix, row.guid},
            .sgid = info_.gid(),
            .dlid = row.lid,
            .slid = info_.lid,
            .reversible = true,
            .pkey = pkeys.front(),
            .sl = row.sl,
            .mtu = with_selector(Selector::exactly, row.mtu),
            .rate = with_selector(Selector::exactly, row.rate),
            .lifetime = with_selector(Selector::exactly, is_loopback ? 0 : info_.subnet_timeout),
        };
        PathQuery by_lid = plain_query({}, path.pkey);
        by_lid.dlid = row.lid;
        paths_.cache().store_if_missing(by_lid, path, Origin::route_file, written);
        if (paths_.cache().store_if_missing(plain_query(path.dgid, path.pkey), path,
                                            Origin::route_file, written))
            ++taken;
    }
    report(LogLevel::info, fmt::format("took {} paths from the route file", taken));
}

std::vector<Snapshot::CachedPath> Port::saved_paths() const
{
    // The next run would not know that they must be checked when the outage ends.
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
