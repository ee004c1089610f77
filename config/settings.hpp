// SPDX-License-Identifier: MIT
// Every key but `endpoints`, in one table that drives parsing, error text and YAML output.
#pragma once

#include "config.hpp"

#include <functional>

namespace ibr::config {

struct Setting {
    std::string_view key; // "section.name"
    std::string allowed;  // completes "expected ..."
    // False, with nothing changed, if the text is not allowed. `file` anchors a relative path.
    std::function<bool(Config& config, std::string_view text, std::string_view file)> parse;
    std::function<std::string(const Config& config)> format;
    bool takes_list = false; // whose items parse() gets with spaces between them

    [[nodiscard]] std::string_view section() const { return key.substr(0, key.find('.')); }
    [[nodiscard]] std::string_view name() const { return key.substr(key.find('.') + 1); }
};

// The keys of a section are adjacent.
std::span<const Setting> settings();

const Setting* find_setting(std::string_view key);

} // namespace ibr::config
