// SPDX-License-Identifier: MIT
// Applies `cache` or `flush` to the destinations of a command line, and tells which matched
// nothing.
#pragma once

#include "commands.hpp"

#include <functional>

namespace ibr::cli {

// A list is omitted if it would be empty.
struct Unmatched {
    json::Omittable<std::vector<std::string>> unmatched;
    // Those of them for which the daemon knows no port.
    json::Omittable<std::vector<std::string>> unknown;
    JSON_FIELDS(unmatched, unknown)
};

// What one request found.
struct Matches {
    bool any = false;
    control::Misses misses;
};

// Sends one request, with these values for its fields `destination` and `destinations`.
using SendSelection = std::function<Matches(const json::Omittable<control::End>&,
                                            const json::Omittable<control::Destinations>&)>;

// Sends as many requests as the destinations need, or with no destination, one for everything.
// Throws Failure.
Unmatched select_destinations(const Options& options, const SendSelection& send);

// Names them on standard error.
void complain_of(const Unmatched& destinations);

} // namespace ibr::cli
