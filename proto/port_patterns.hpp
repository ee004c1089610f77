// SPDX-License-Identifier: MIT
#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace ibr {

// Shell patterns that pick devices, such as "mlx5_[23]", or single ports, such as "mlx4_*:2".
struct PortPatterns {
    std::vector<std::string> patterns;

    [[nodiscard]] bool match(const std::string& name) const
    {
        return std::ranges::any_of(patterns, [&](const std::string& pattern) {
            return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
        });
    }

    [[nodiscard]] bool match(const std::string& device, uint8_t port) const
    {
        return match(device) || match(device + ":" + std::to_string(port));
    }

    bool operator==(const PortPatterns&) const = default;
};

} // namespace ibr
