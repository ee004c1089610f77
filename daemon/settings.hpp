// SPDX-License-Identifier: MIT
// The result of reading the configuration and the hosts file, at a start or a reload.
#pragma once

#include "config.hpp"

namespace ibr {

struct Settings {
    std::optional<config::Config> config;
    std::optional<std::vector<Host>> hosts;
    // Why one is missing.
    std::string error = "out of memory or threads while reading the files";
    config::Warnings warnings;
};

// These block, never throw, and may run on any thread.
Settings read_config(const config::Flags& flags);
Settings with_hosts(Settings settings);

// Reads the hosts file on a thread, and gives up after 10 s. At a start clients may already be
// waiting, and a dead file server would keep them waiting for ever.
Settings with_hosts_in_time(Settings settings);

inline Settings read_settings(const config::Flags& flags)
{
    return with_hosts(read_config(flags));
}

} // namespace ibr
