// SPDX-License-Identifier: MIT
// Reads OpenSM's QoS policy, to learn what its rules tell apart.
#pragma once

#include "fabric/lease.hpp"

#include <string_view>

namespace ibr::opensm {

// Lines count from 1, so a line of zero means "none".
struct QosPolicy {
    fabric::NamedByQos named;
    size_t ports_line = 0;   // the first where a rule names ports
    size_t unclear_line = 0; // the first that is not understood

    bool operator==(const QosPolicy&) const = default;
};

QosPolicy read_qos_policy(std::string_view text);

// The result is normalised.
void add_named(fabric::NamedByQos& all, const fabric::NamedByQos& more);

} // namespace ibr::opensm
