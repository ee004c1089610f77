// SPDX-License-Identifier: MIT
// Gathers a port's verdict on the map, its lease and its counters.
#include "map_status.hpp"

#include "describe.hpp"

namespace ibr::control {
namespace {

// The core learns that the map is on from the first reading of its folder, which may hang.
MapVerdict map_verdict(const config::MapSettings& settings, const Port& port)
{
    if (port.paths().map().holder() || settings.public_keys.empty())
        return port.paths().map().verdict();
    return {MapState::no_lease,
            fmt::format("the first reading of {} has not finished", settings.folder)};
}

} // namespace

MapStatus describe_map(const DaemonParts& daemon, const Port& port)
{
    const PortMap& map = port.paths().map();
    const MapVerdict verdict = map_verdict(daemon.config.map, port);
    MapStatus status{.state = std::string(to_string(verdict.state)),
                     .hits = map.counters().hits,
                     .comparisons = map.counters().comparisons,
                     .mismatches = map.counters().mismatches};
    if (!verdict.reason.empty())
        status.reason = printable(verdict.reason);
    if (const LeaseHolder* holder = map.holder(); holder && holder->lease()) {
        const Time now = daemon.resolver.now();
        status.lease = LeaseStatus{.generation = holder->lease()->generation,
                                   .age_seconds = to_seconds(now - holder->agreed_at()),
                                   .remaining_seconds =
                                       to_seconds(std::max(holder->expiry() - now, Duration{})),
                                   .changed_ports = holder->lease()->changed_ports.size()};
    }
    return status;
}

} // namespace ibr::control
