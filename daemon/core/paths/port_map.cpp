// SPDX-License-Identifier: MIT
// Checks the map against the port and the SA, and answers from it.
#include "paths/port_map.hpp"

#include "text.hpp"

#include <fmt/format.h>

namespace ibr {
namespace {

// Past this many ports, the whole map is doubted instead.
constexpr size_t max_doubted_ports = 4'096;
// A change of policy makes every answer a mismatch, and each may take a check of its own to clear.
constexpr size_t max_contradictions = 8;

std::vector<Pkey> sorted_pkeys(const PortInfo& port)
{
    std::set<Pkey> pkeys;
    for (const Pkey pkey : port.pkeys)
        if (pkey)
            pkeys.insert(pkey);
    return {pkeys.begin(), pkeys.end()};
}

} // namespace

MapVerdict PortMap::judge_fit() const
{
    const fabric::Lease& lease = *holder_.value().lease();
    if (lease.sm_lid != port_.sm_lid || lease.subnet_prefix != port_.gid().prefix)
        return {MapState::other_sm,
                fmt::format("the lease is from the SM at LID {} with the prefix {:#x}, which is "
                            "not this port's; each SM host needs a publisher and a URL",
                            raw(lease.sm_lid), lease.subnet_prefix)};
    if (!lease.withheld.empty())
        return {MapState::withheld, "the publisher gives no paths: " + lease.withheld};
    if (!view() || lease.outdates(port_.gid().guid))
        return {MapState::port_changed,
                "this port has come or changed since the map was made, and waits for the next one"};
    const fabric::MapPort& own = view()->source();
    if (own.lid != port_.lid || own.lmc != port_.lmc ||
        view()->directory().pkeys_of(own) != sorted_pkeys(port_))
        return {MapState::port_differs, "the map has another LID or other P_Keys for this port"};
    if (port_.needs_grh)
        return {MapState::port_differs, "this port needs a GRH, and the map has no hop limits"};
    return {MapState::in_use};
}

MapState PortMap::state_but_for_time() const
{
    if (!port_.active)
        return MapState::port_down;
    if (all_doubted_at_)
        return MapState::set_aside;
    return fit_.state == MapState::in_use && !contradictions_.empty() ? MapState::contradicted
                                                                      : fit_.state;
}

MapState PortMap::state() const
{
    if (!holder_)
        return MapState::off;
    return holder_->is_in_force() || !port_.active ? state_but_for_time()
                                                   : holder_->why_not_renewed().state;
}

MapVerdict PortMap::verdict() const
{
    switch (const MapState now = state()) {
    case MapState::off:
        return {};
    case MapState::port_down:
        return {now, "the port is not active"};
    case MapState::set_aside:
        return {now, "after a port event or another sign of change, it waits for a later lease"};
    case MapState::contradicted:
        return {now, contradictions_.begin()->second.reason};
    default:
        return holder_.value().is_in_force() ? fit_ : holder_.value().why_not_renewed();
    }
}

std::optional<LeaseNews> PortMap::take(const MapOffer& offer)
{
    LeaseHolder& holder = holder_ ? *holder_ : holder_.emplace(context_);
    const bool was_in_use = state() == MapState::in_use;
    std::optional<LeaseNews> news = holder.take(offer);
    if (!news)
        return news;

    fit_ = judge_fit();
    if (all_doubted_at_ && holder.is_later_than(*all_doubted_at_))
        all_doubted_at_.reset();
    std::erase_if(doubted_at_, [&](const auto& item) { return holder.is_later_than(item.second); });
    std::erase_if(contradictions_, [&](const auto& item) {
        const std::optional<Path> path = look_up(item.first);
        return !path || fabric::agrees(item.first, *path, item.second.from_sa);
    });

    news->everything |= news->ports.contains(port_.gid().guid);
    if (news->everything || (was_in_use && state() != MapState::in_use))
        unshare_everything();
    for (const Guid port : news->ports)
        context_.out.invalidations.add(RemotePort{id_, port});
    return news;
}

void PortMap::turn_off()
{
    if (!holder_)
        return;
    holder_.reset();
    fit_ = {};
    contradictions_.clear();
    logged_state_ = MapState::off;
    unshare_everything();
}

void PortMap::unshare_everything()
{
    context_.out.invalidations.local_ports.insert(id_);
}

bool PortMap::is_left_to_sa(const PathQuery& query) const
{
    return holder_.value().lease()->named.covers(query) ||
           (query.service_id != 0 &&
            context_.policy.paths.service_id == PathPolicy::ServiceId::always);
}

// What the map says, whether or not it is to be believed now.
std::optional<Path> PortMap::look_up(const PathQuery& query) const
{
    if (fit_.state != MapState::in_use || is_left_to_sa(query))
        return std::nullopt;
    const std::optional<Path> path = view()->find(query);
    return path && !holder_.value().lease()->outdates(path->dgid.guid) ? path : std::nullopt;
}

std::optional<Path> PortMap::look_up_undoubted(const PathQuery& query) const
{
    const std::optional<Path> path = look_up(query);
    return path && !doubted_at_.contains(path->dgid.guid) ? path : std::nullopt;
}

StageResult<Path> PortMap::result_with(const Path& path) const
{
    const LeaseHolder& holder = holder_.value();
    return {.value = path,
            .origin = Origin::map,
            .learned = holder.agreed_at(),
            .good_until = holder.expiry(),
            .stale = !holder.is_in_force()};
}

std::optional<StageResult<Path>> PortMap::find(const PathQuery& query)
{
    const MapState now = state();
    if (now == MapState::contradicted)
        plan_check(contradictions_.begin()->first);
    const std::optional<Path> path =
        now == MapState::in_use ? look_up_undoubted(query) : std::nullopt;
    if (!path)
        return std::nullopt;
    ++counters_.hits;
    plan_check(query);
    return result_with(*path);
}

Time PortMap::last_answer_at() const
{
    return fit_.state == MapState::in_use
               ? holder_.value().expiry() + context_.policy.paths.serve_stale
               : Time::min();
}

std::optional<StageResult<Path>> PortMap::find_stale(const PathQuery& query) const
{
    if (context_.now >= last_answer_at() || state_but_for_time() != MapState::in_use)
        return std::nullopt;
    const std::optional<Path> path = look_up_undoubted(query);
    return path ? std::optional(result_with(*path)) : std::nullopt;
}

std::string PortMap::why_not(const PathQuery& query) const
{
    if (state() != MapState::in_use)
        return "not in use: " + verdict().reason;
    if (is_left_to_sa(query))
        return "only the SA knows the path for this service ID or QoS class";
    if (!query.pkey)
        return "the request names no partition, so the SA chooses one";
    if (!fabric::names_only_ends(query))
        return "the request names more than two ports and a partition";
    if (view()->find(query))
        return "the destination has changed since the map was made, or may have";
    return "it has no such path";
}

void PortMap::note_lid(const Gid& port, Lid lid)
{
    if (context_.now >= last_answer_at())
        return;
    const fabric::MapPort* known = view()->directory().find(port.guid);
    if (known && !known->owns(lid) && !holder_.value().lease()->outdates(port.guid))
        doubt({port.guid});
}

void PortMap::forget_lapsed_lease()
{
    if (context_.now < last_answer_at() && !holder_.value().is_in_force())
        doubt_everything();
}

std::optional<Guid> PortMap::port_at(Lid lid) const
{
    const fabric::MapPort* known = view() ? view()->directory().find(lid) : nullptr;
    return known ? std::optional(known->guid) : std::nullopt;
}

void PortMap::doubt(const std::set<Guid>& ports)
{
    if (!holder_)
        return;
    for (const Guid port : ports) {
        doubted_at_[port] = context_.now;
        context_.out.invalidations.add(RemotePort{id_, port});
    }
    if (doubted_at_.size() > max_doubted_ports)
        doubt_everything();
}

// This counts even while the map is off, because the first lease may be older than the event.
void PortMap::doubt_everything()
{
    all_doubted_at_ = context_.now;
    doubted_at_.clear();
    if (holder_)
        unshare_everything();
}

void PortMap::compare(const PathQuery& query, const std::optional<Path>& answer, Time asked)
{
    if (!holder_ || all_doubted_at_ || asked < holder_->agreed_at())
        return;
    const std::optional<Path> expected = look_up_undoubted(query);
    if (!expected) {
        if (answer && !answer->is_routed())
            note_lid(answer->dgid, answer->dlid);
        return;
    }
    const bool agrees = fabric::agrees(query, *expected, answer);
    // A lapsed map is allowed to be wrong, but must then give no stale answers.
    if (!holder_->is_in_force()) {
        if (!agrees)
            doubt_everything();
        return;
    }
    ++counters_.comparisons;
    if (agrees) {
        contradictions_.erase(query);
        return;
    }
    ++counters_.mismatches;
    if (contradictions_.size() < max_contradictions || contradictions_.contains(query))
        contradictions_[query] = {
            answer, fmt::format("it says {}, but the SA says {}", to_string(*expected),
                                answer ? to_string(*answer) : "that there is no such path")};
    unshare_everything();
}

// The check comes well after the use, so that a job's launch sends the SA nothing.
void PortMap::plan_check(const PathQuery& query)
{
    to_check_ = query;
    if (check_at_ == Time::max())
        check_at_ = context_.now + context_.jitter(check_period, 0.5, 1.5);
}

std::optional<PathQuery> PortMap::step()
{
    log_state();
    if (context_.now < check_at_)
        return std::nullopt;
    check_at_ = Time::max();
    const MapState now = state();
    return now == MapState::in_use || now == MapState::contradicted ? std::optional(to_check_)
                                                                    : std::nullopt;
}

void PortMap::log_state()
{
    // These two follow from a port event, which has its own message.
    const MapState now = state();
    if (now == logged_state_ || now == MapState::port_down || now == MapState::set_aside)
        return;
    // At boot, the fetcher may simply not have run yet.
    const bool is_expected = now == MapState::in_use || now == MapState::port_changed ||
                             (now == MapState::no_lease && logged_state_ == MapState::off);
    logged_state_ = now;
    context_.out.events.push_back(
        {is_expected ? LogLevel::info : LogLevel::warning, port_.name(),
         now == MapState::in_use ? fmt::format("using the fabric map of {}, generation {}",
                                               count_text(view()->directory().ports.size(), "port"),
                                               holder_.value().lease()->generation)
                                 : "not using the fabric map: " + verdict().reason});
}

Time PortMap::next_deadline() const
{
    return holder_ && holder_->is_in_force() ? std::min(check_at_, holder_->expiry()) : check_at_;
}

} // namespace ibr
