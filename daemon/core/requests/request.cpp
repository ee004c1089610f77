// SPDX-License-Identifier: MIT
// The names of the causes, which logs, JSON and metrics use.
#include "requests/request.hpp"

#include <array>

namespace ibr {

std::string_view to_string(Cause cause)
{
    constexpr std::array<std::string_view, cause_count> names = {"success",
                                                                 "pending",
                                                                 "no_port",
                                                                 "port_down",
                                                                 "no_source",
                                                                 "no_partition",
                                                                 "unknown_address",
                                                                 "no_path",
                                                                 "not_cached",
                                                                 "sa_down",
                                                                 "sa_timeout",
                                                                 "sa_refused",
                                                                 "deadline",
                                                                 "overloaded",
                                                                 "qos_enabled",
                                                                 "qos_unknown",
                                                                 "several_partitions",
                                                                 "other_namespace",
                                                                 "sa_slow",
                                                                 "wait_limit",
                                                                 "routed"};
    return names.at(static_cast<size_t>(cause));
}

} // namespace ibr
