// SPDX-License-Identifier: MIT
#pragma once

#include "background.hpp"
#include "resolver.hpp"

namespace ibr {

// Seeds each port from OpenSM's route dump, once, when the port is first active. The file can be
// gigabytes long, so it is read off the loop while the SA answers as usual.
class RouteFile {
public:
    RouteFile(Background& background, Resolver& resolver)
        : background_(background), resolver_(resolver)
    {
    }

    // Empty for none. Every port is seeded again.
    void set_path(std::string path);
    // Call when a port may have become active.
    void seed_new_ports();

private:
    Background& background_;
    Resolver& resolver_;
    std::string path_;
    std::set<Guid> seeded_;
    bool reading_ = false;
};

} // namespace ibr
