// SPDX-License-Identifier: MIT
// Checks a lease's time, and compares it with the one before.
#include "paths/lease_holder.hpp"

#include <fmt/format.h>

namespace ibr {
namespace {

constexpr double least_share_of_lease = 0.8;

auto whole_seconds(Duration duration)
{
    return std::chrono::round<std::chrono::seconds>(duration).count();
}

MapVerdict lapsed_verdict()
{
    return {MapState::lapsed, "the lease has lapsed; see the logs of ibresolved-map-fetch here and "
                              "of ibresolved-map-publish on the SM host"};
}

} // namespace

Time LeaseHolder::local_time(fabric::WallTime time) const
{
    return Time{time.time_since_epoch() - context_.wall_clock_lead};
}

Time LeaseHolder::expiry_of(const fabric::Lease& lease) const
{
    const Duration duration = std::min<Duration>(lease.duration, context_.policy.paths.max_age);
    return std::min(local_time(lease.agreed_at), context_.now) +
           std::chrono::duration_cast<Duration>(duration * share_of_lease_);
}

bool LeaseHolder::is_later_than(Time time) const
{
    return agreed_at_ > time + clock_tolerance;
}

std::optional<MapVerdict> LeaseHolder::refuse(const fabric::Lease& offered) const
{
    const Duration age = context_.now - local_time(offered.agreed_at);
    if (age < -clock_tolerance)
        return MapVerdict{MapState::wrong_clock,
                          fmt::format("the lease is dated {} s from now, so this node's clock or "
                                      "the publisher's is wrong",
                                      whole_seconds(-age))};
    // Once our lease has lapsed, one that is older but not too old means that a clock was set back.
    const bool is_too_old = expiry_of(offered) <= context_.now;
    const fabric::Lease* held = lease();
    if (held && held->sm_guid == offered.sm_guid && (is_in_force() || is_too_old) &&
        (offered.agreed_at < held->agreed_at || offered.generation < held->generation))
        return MapVerdict{MapState::replayed,
                          "the lease has been replaced by an older one; check for a proxy or a "
                          "mirror that keeps old copies"};
    if (is_too_old)
        return MapVerdict{MapState::lapsed,
                          fmt::format("the lease was already {} s old when it was first read, so "
                                      "the publisher has stopped or a clock is wrong",
                                      whole_seconds(age))};
    return std::nullopt;
}

LeaseNews LeaseHolder::news_in(const fabric::Lease& offered) const
{
    const fabric::Lease* held = lease();
    if (!held)
        return {.everything_before = local_time(offered.changed_at) + clock_tolerance};
    // A lease lists a port that has changed back only for one duration. After a clock was set back,
    // the leases do not show how long the gap between them was, so our own clock must.
    const Duration gap = std::max<Duration>(offered.agreed_at - held->agreed_at,
                                            local_time(offered.agreed_at) - agreed_at_);
    const bool may_have_missed_ports =
        offered.generation != held->generation && gap > offered.duration;
    if (may_have_missed_ports || offered.sm_guid != held->sm_guid || offered.map != held->map ||
        offered.policy_generation != held->policy_generation || offered.named != held->named)
        return {.everything = true};

    LeaseNews news;
    for (const fabric::ChangedPort& port : offered.changed_ports) {
        const fabric::ChangedPort* before = held->find(port.guid);
        if (before && *before == port)
            continue;
        const fabric::MapPort* in_map = view() ? view()->directory().find(port.guid) : nullptr;
        news.ports.insert(port.guid);
        news.lids.insert({port.lid, before ? before->lid : Lid{}, in_map ? in_map->lid : Lid{}});
    }
    news.lids.erase(Lid{});
    return news;
}

std::optional<LeaseNews> LeaseHolder::take(const MapOffer& offer)
{
    const auto* offered = std::get_if<LeasedMap>(&offer);
    if (!offered) {
        why_not_renewed_ = std::get<MapVerdict>(offer);
        return std::nullopt;
    }
    if (last_judged_ && *last_judged_ == *offered->lease) {
        why_not_renewed_ = last_verdict_;
        return std::nullopt;
    }
    if (lease() && *lease() == *offered->lease) {
        why_not_renewed_ = lapsed_verdict();
        return std::nullopt;
    }
    if (share_of_lease_ == 0)
        share_of_lease_ =
            least_share_of_lease + (1 - least_share_of_lease) * context_.random_fraction();

    const std::optional<MapVerdict> refusal = refuse(*offered->lease);
    last_judged_ = offered->lease;
    why_not_renewed_ = last_verdict_ = refusal.value_or(lapsed_verdict());
    if (refusal)
        return std::nullopt;

    LeaseNews news = news_in(*offered->lease);
    held_ = *offered;
    agreed_at_ = std::min(local_time(held_.lease->agreed_at), context_.now);
    expiry_ = expiry_of(*held_.lease);
    return news;
}

} // namespace ibr
