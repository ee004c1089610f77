// SPDX-License-Identifier: MIT
// What the command line tells the publisher.
#pragma once

#include "settings_watch.hpp"

namespace ibr::fabric {

// Which SM is meant. `verify` takes these too.
struct SmOptions {
    std::string port;        // such as mlx5_0:1; empty for the one that the master SM runs on
    std::string sa_key_file; // empty to take the key from OpenSM's settings
    opensm::WatchOptions opensm;
};

struct PublishOptions {
    SmOptions sm;
    std::string key_file = "/etc/rdma/ibresolved-map.key";
    std::string folder = "/var/lib/ibresolved-map";
    std::string runtime_folder = "/run/ibresolved-map-publish";
    std::string metrics_file;
    std::chrono::milliseconds interval = std::chrono::seconds(1);
    std::chrono::milliseconds lease = std::chrono::seconds(30);
};

} // namespace ibr::fabric
