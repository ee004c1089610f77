// SPDX-License-Identifier: MIT
// Describes times and lookups for replies.
#include "describe.hpp"

namespace ibr::control {

double to_seconds(Duration duration)
{
    return static_cast<double>(std::chrono::round<std::chrono::microseconds>(duration).count()) /
           1e6;
}

Lookup describe_lookup(const Resolver& resolver, const Request& request, const Outcome& outcome)
{
    Lookup lookup{.destination = destination_text(request),
                  .outcome = std::string(to_string(outcome.cause)),
                  .cached = outcome && !outcome.id,
                  .stale = outcome.stale,
                  .elapsed_seconds = to_seconds(outcome.elapsed)};
    if (outcome.endpoint && resolver.ports().contains(outcome.endpoint->port))
        lookup.port = resolver.ports().at(outcome.endpoint->port).info().name();
    if (outcome && !request.gid_only) {
        lookup.age_seconds = to_seconds(outcome.age);
        lookup.path = path_fields(outcome.path);
    }
    return lookup;
}

} // namespace ibr::control
