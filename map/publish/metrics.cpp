// SPDX-License-Identifier: MIT
// Lists the publisher's metrics with their help texts.
#include "metrics.hpp"

#include "metrics_page.hpp"

namespace ibr::fabric {

std::string metrics_text(const PublisherStats& stats, const std::string& port)
{
    MetricsPage page;
    const std::string labels = port.empty() ? "" : label("port", port);
    const auto add = [&](std::string_view name, std::string_view help, auto value) {
        page.begin(fmt::format("publisher_{}", name), help);
        page.add(labels, value);
    };
    add("timestamp_seconds", "When the publisher wrote these metrics.",
        exact_seconds(std::chrono::system_clock::now().time_since_epoch()));
    add("master", "Whether this host's SM is the master.", stats.is_master);
    add("has_paths", "Whether the lease lets nodes take paths from the map.",
        stats.lease && stats.lease->withheld.empty());
    if (stats.lease) {
        add("generation", "The lease's generation, which rises with every change.",
            stats.lease->generation);
        add("agreed_timestamp_seconds", "When the SA last agreed with the map.",
            exact_seconds(stats.lease->agreed_at.time_since_epoch()));
        add("lease_seconds", "How long each lease lasts.", exact_seconds(stats.lease->duration));
        add("changed_ports", "Ports that the lease lists as changed.",
            stats.lease->changed_ports.size());
        add("ports", "Ports in the map, switches included.", stats.ports);
        add("map_bytes", "The size of the map's file.", stats.map_size);
    }
    add("maps_total", "Maps published. Every node downloads each of them.", stats.maps);
    add("reads_total", "Complete reads of the subnet.", stats.surveys);
    add("last_read_seconds", "How long the last read waited for the SA.",
        exact_seconds(stats.last_survey_wait));
    add("sa_queries_total", "Queries sent to the SA.", stats.sa.queries);
    add("sa_wait_seconds_total", "Time spent waiting for the SA, which bounds its time for us.",
        exact_seconds(stats.sa.wait));
    add("paths_compared_total", "Paths of the map compared with the SA's.", stats.paths_compared);
    add("mismatches_total", "Differences that remained after another read of the subnet.",
        stats.mismatches);
    add("failures_total", "Rounds that ended in an error.", stats.failures);
    return page.take();
}

} // namespace ibr::fabric
