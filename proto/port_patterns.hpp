// SPDX-License-Identifier: MIT
// Matches devices and ports against the shell patterns of a setting.
#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ibr {

// Shell patterns that pick devices, such as "mlx5_[23]", or single ports, such as "mlx4_*:2".
struct PortPatterns {
    std::vector<std::string> patterns;

    // If no port is given, this tells whether a pattern picks the whole device.
    [[nodiscard]] bool match(const std::string& device, std::optional<uint8_t> port = {}) const
    {
        return std::ranges::any_of(patterns, [&](const std::string& pattern) {
            // Only a pattern with a colon sees the port's number. Otherwise "mlx5_*1" would pick
            // port 1 of every device.
            const bool names_port = pattern.find(':') != std::string::npos && port;
            const std::string name = names_port ? device + ":" + std::to_string(*port) : device;
            return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
        });
    }

    bool operator==(const PortPatterns&) const = default;
};

} // namespace ibr
