// SPDX-License-Identifier: MIT
// Reads the fabric map's folder at intervals, and offers the core what it holds.
#pragma once

#include "latest_job.hpp"
#include "map_reading.hpp"
#include "resolver.hpp"

namespace ibr {

// The folder may be on a shared file system, where inotify sees nothing and a read can hang. So it
// is polled, off the loop. Without a public key, it is never touched.
class MapFolder {
public:
    MapFolder(EventLoop& loop, Background& background, Resolver& resolver)
        : resolver_(resolver), reading_(background), timer_(loop, [this] { read(); })
    {
    }

    void configure(const config::MapSettings& settings);
    // Call when a port has come, so that it need not wait for the next interval.
    void read();

private:
    void offer(MapReading reading);

    Resolver& resolver_;
    config::MapSettings settings_;
    DecodedMaps maps_;
    LatestJob reading_;
    Timer timer_;
};

} // namespace ibr
