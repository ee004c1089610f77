// SPDX-License-Identifier: MIT
// The publisher's counters, and their page in Prometheus' text format.
#pragma once

#include "fabric/lease.hpp"
#include "sa_reader.hpp"

namespace ibr::fabric {

struct PublisherStats {
    bool is_master = false;
    std::optional<Lease> lease; // the last one written while this host has been the master
    size_t ports = 0;
    size_t map_size = 0;
    SaCost sa;
    uint64_t maps = 0;
    uint64_t surveys = 0;
    Duration last_survey_wait{};
    uint64_t paths_compared = 0;
    uint64_t mismatches = 0;
    uint64_t failures = 0;
};

// The port becomes a label, if it is not empty. Dashboards and alerts depend on the names, so they
// never change.
std::string metrics_text(const PublisherStats& stats, const std::string& port);

} // namespace ibr::fabric
