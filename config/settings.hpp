// SPDX-License-Identifier: MIT
// Describes every key except `endpoints`. Parsing, error messages and YAML output all use this.
#pragma once

#include "config.hpp"

#include <functional>

namespace ibr::config {

struct Setting {
    std::string_view key; // "section.name"
    std::string allowed;  // what follows "expected" in an error message
    // Returns false and changes nothing if the text is not allowed. A relative path starts from the
    // folder of `file`.
    std::function<bool(Config& config, std::string_view text, std::string_view file)> parse;
    std::function<std::string(const Config& config)> format;
    bool takes_list = false;      // parse() gets the list's items with spaces between them
    bool may_hold_secret = false; // an error message must not repeat the value

    [[nodiscard]] std::string_view section() const { return key.substr(0, key.find('.')); }
    [[nodiscard]] std::string_view name() const { return key.substr(key.find('.') + 1); }
};

// The keys of a section are adjacent.
std::span<const Setting> settings();

const Setting* find_setting(std::string_view key);

} // namespace ibr::config
