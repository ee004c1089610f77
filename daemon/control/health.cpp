// SPDX-License-Identifier: MIT
// Judges each port and its SA.
#include "health.hpp"

namespace ibr::control {
namespace {

SaHealth sa_health(const Port& port, Time checked)
{
    const SaScheduler& scheduler = port.scheduler();
    const bool is_unconfirmed = scheduler.health() == SaHealth::up &&
                                scheduler.last_reply_at() < checked - SaSession::sign_of_life_age;
    return !port.info().active || is_unconfirmed ? SaHealth::unknown : scheduler.health();
}

} // namespace

Health assess(const Resolver& resolver, const Omittable<PortNames>& ports, Time checked)
{
    Health health;
    std::set<std::string> missing;
    if (ports)
        missing.insert(ports->names.begin(), ports->names.end());
    bool any_active = false;
    for (const auto& [id, port] : resolver.ports()) {
        const PortInfo& info = port.info();
        if (!covers(ports, info.name()))
            continue;
        missing.erase(info.name());
        any_active = any_active || info.active;
        health.sa[id] = sa_health(port, checked);
        if (info.active && health.sa[id] != SaHealth::up)
            health.problems.push_back(
                fmt::format("{}: the SA at LID {} does not answer", info.name(), raw(info.sm_lid)));
        else if (!info.active && ports)
            health.problems.push_back(info.name() + " is not active");
    }
    for (const std::string& name : missing)
        health.problems.push_back("there is no port " + name);
    if (!any_active && !ports)
        health.problems.emplace_back(resolver.ports().empty() ? "there is no InfiniBand port"
                                                              : "no port is active");
    return health;
}

} // namespace ibr::control
