// SPDX-License-Identifier: MIT
// A survey is one reading of the whole subnet from the SA, and the map that follows from it.
#pragma once

#include "fabric/lease.hpp"
#include "layout.hpp"
#include "sa_reader.hpp"

#include <functional>

namespace ibr::fabric {

struct Survey {
    std::shared_ptr<const Map> map;
    Legend legend;
    std::map<PathGroup, PathQuery> witnesses; // also of the groups that have no answer
    Hash forwarding{};                        // of all the forwarding tables
    bool has_qos = false;
    size_t switches = 0;
    size_t physical_ports = 0;
    std::string objection; // why its paths must not be published; empty if they may be
};

struct SurveyOptions {
    std::optional<uint64_t> sa_key; // without it there are no P_Keys, and so no paths
    // A route may drop these SLs, which we do not trace. So the map has no path with one of them.
    uint16_t dropped_sls = 0;
    // A survey of a large subnet takes many seconds. This is called between its queries.
    std::function<void()> meanwhile = [] {};
};

// Throws SaFailure.
Survey take_survey(SaReader& sa, const SurveyOptions& options);

// Only the ports and their P_Keys.
Map without_paths(const Map& map);

} // namespace ibr::fabric
