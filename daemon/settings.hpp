// SPDX-License-Identifier: MIT
#pragma once

#include "config.hpp"

namespace ibr {

// The result of reading the configuration and the hosts file.
struct Settings {
    std::optional<config::Config> config;
    std::optional<std::vector<Host>> hosts;
    std::string error = "no thread could be started to read the files"; // why one is missing
    config::Warnings warnings;
};

// These block, never throw, and may run on any thread.
Settings read_config(const config::Flags& flags);
Settings with_hosts(Settings settings);

// Gives up after a while: at a start clients may already be waiting, and would be for ever behind a
// dead file server. Starts a thread.
Settings with_hosts_in_time(Settings settings);

inline Settings read_settings(const config::Flags& flags)
{
    return with_hosts(read_config(flags));
}

} // namespace ibr
