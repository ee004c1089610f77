// SPDX-License-Identifier: MIT
// The doctor's check of the fabric map: whether each port uses it, and what to do if not.
#include "checks.hpp"

namespace ibr::cli {
namespace {

// By the map's state. A later daemon may have states that are not here.
std::string map_advice(std::string_view state)
{
    static const std::map<std::string_view, std::string_view> advice = {
        {"no_lease", "Check that the fetcher runs and can reach map.urls: systemctl status "
                     "ibresolved-map-fetch. If this node needs no map, remove map.public_keys."},
        {"bad_file", "Check that map.public_keys has the publisher's key, and that the publisher "
                     "is no later a version than this node."},
        {"foreign", "Check that map.urls names a publisher on this port's subnet."},
        {"replayed", "Check the proxies and mirrors behind map.urls, and the SM host's clock."},
        {"wrong_clock", "Make this node's clock and the SM host's agree to within 1 s."},
        {"lapsed", "Run `systemctl status ibresolved-map-fetch` here, and `systemctl status "
                   "ibresolved-map-publish` on the master SM's host. Then compare their clocks."},
        {"set_aside", "Run this again in a few seconds. If it stays, look in the daemon's log for "
                      "a port that keeps changing."},
        {"other_sm", "Run a publisher on the master SM's host, and add its URL to map.urls."},
        {"withheld", "Remove that cause on the SM host. Until then, the lease still tells this "
                     "node of changes."},
        {"port_changed", "Nothing is broken. The publisher makes a new map within an hour."},
        {"port_differs", "If the port has just changed, run this again in a few seconds."},
        {"contradicted", "If the fabric has just changed, run this again in a few seconds. If it "
                         "stays, run `ibresolved-map verify`, and report it as a bug."}};
    const auto found = advice.find(state);
    return std::string(found == advice.end() ? "Read the daemon's log: journalctl -u ibresolved"
                                             : found->second);
}

Finding judge_map(const std::string& port, const control::MapStatus& map)
{
    using Level = Finding::Level;
    if (map.state == "in_use" && map.lease)
        return {Level::ok, "map", port, map.state,
                fmt::format("The port uses generation {}, which the SA agreed with {} ago. It has "
                            "given {}.",
                            map.lease->generation, duration_text(map.lease->age_seconds),
                            count_text(map.hits, "answer"))};
    return {map.state == "contradicted" ? Level::error : Level::warning,
            "map",
            port,
            map.state,
            fmt::format("The port asks the SA, and does not use the fabric map: {}.",
                        map.reason.value_or(map.state)),
            map_advice(map.state)};
}

} // namespace

void check_map(const NodeReport& node, Findings& findings)
{
    if (!node.daemon)
        return;
    for (const control::PortStatus& port : node.daemon->ports) {
        if (!port.map || !port.active)
            continue;
        // The map is on or off for the whole node.
        if (port.map->state == "off") {
            findings.push_back({Finding::Level::ok, "map", "", "off",
                                "map.public_keys is not set, so paths come from the SA."});
            return;
        }
        findings.push_back(judge_map(port.name, *port.map));
    }
}

} // namespace ibr::cli
