// SPDX-License-Identifier: MIT
// The parts of the Resolver that a request consults.
#pragma once

#include "addresses/address_finder.hpp"
#include "addresses/name_finder.hpp"

namespace ibr {

struct ResolverParts {
    Context& context;
    Ports& ports;
    const Endpoints& endpoints;
    RouteCache& routes;
    NameFinder& names;
    AddressFinder& addresses;
};

} // namespace ibr
