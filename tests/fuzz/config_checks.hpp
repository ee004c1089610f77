// SPDX-License-Identifier: MIT
// What must hold for every input to a reader in config/.
#pragma once

#include "formats.hpp"
#include "report.hpp"
#include "require.hpp"
#include "text.hpp"

#include <algorithm>
#include <sstream>

namespace ibr::config {

// False if read(input, warnings) refused the whole input.
template <typename Read>
bool read_checked(const uint8_t* data, size_t size, Read read)
{
    std::istringstream input(std::string(data, data + size));
    Warnings warnings;
    try {
        read(input, warnings);
    } catch (const Error& error) {
        require(printable(error.what()) == error.what());
        return false;
    }
    require(warnings.size() <= Report::max_warnings + 1);
    for (const auto& warning : warnings)
        require(printable(warning) == warning);
    return true;
}

inline void require_round_trip(const Config& config)
{
    // YAML cannot spell a path that is not Unicode.
    for (const auto& path : {config.server.runtime_dir, config.server.pid_file, config.hosts_file,
                             config.route_file, config.log_file})
        if (printable(path) != path)
            return;
    std::istringstream input(write_yaml(config));
    Config again;
    read_yaml(input, "/etc/again.yaml", again);
    require(again == config);
}

} // namespace ibr::config
