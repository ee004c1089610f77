// SPDX-License-Identifier: MIT
// Reads OpenSM's options file, and works out what reading it again does to a running OpenSM.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace ibr::opensm {

inline constexpr uint64_t default_sa_key = 1;

// The options that matter to paths. Lines count from 1, so a line of zero means "none".
struct Options {
    // OpenSM reads these only when it starts.
    uint64_t guid = 0;
    std::string engines;
    size_t engines_line = 0;
    std::string policy_file; // empty for the default
    std::string partition_file;

    // It reads these in each heavy sweep too. One that is left out then keeps its value.
    std::optional<bool> qos;
    std::optional<size_t> quirks_line; // zero if the quirks are switched off
    std::optional<uint64_t> sa_key;
    std::optional<uint64_t> sweep_interval; // the shortest that may be in force, but never zero
    // The SL-to-VL tables are the exception: they start afresh.
    uint16_t dropped_sls = 0;

    // Nothing short of a restart is known to undo these.
    std::map<std::string, size_t> unknown; // publish the names only through shown_name()
    size_t garbled_line = 0;

    // Allows for a later version that OpenSM may have read.
    void allow_for(const Options& later);
    // Follows a later version that OpenSM has read.
    void reload(const Options& later);
    // Whether the two differ only in where things are written.
    [[nodiscard]] bool means_same_as(const Options& other) const;

    bool operator==(const Options&) const = default;
};

Options read_options(std::string_view text);

} // namespace ibr::opensm
