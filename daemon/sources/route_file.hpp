// SPDX-License-Identifier: MIT
// Seeds each port from OpenSM's route dump, once, when the port is first active.
#pragma once

#include "latest_job.hpp"
#include "resolver.hpp"

namespace ibr {

// The file can be gigabytes long, so it is read off the loop while the SA answers as usual.
class RouteFile {
public:
    RouteFile(Background& background, Resolver& resolver)
        : resolver_(resolver), reading_(background)
    {
    }

    // An empty path means no file. Every port is seeded again.
    void set_path(std::string path);
    // Call when a port may have become active.
    void seed_new_ports();

private:
    Resolver& resolver_;
    std::string path_;
    std::set<Guid> seeded_;
    LatestJob reading_;
};

} // namespace ibr
