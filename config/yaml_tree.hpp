// SPDX-License-Identifier: MIT
// YAML as a small tree. yaml-cpp's own has no limits on size, depth or aliases.
#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <vector>

namespace ibr::config {

struct Node {
    enum class Kind : uint8_t { empty, scalar, list, map };

    Kind kind = Kind::empty;
    size_t line = 0;
    std::string text;
    std::vector<Node> children; // in a map, each key and then its value
};

// Throws Error.
Node read_yaml_tree(std::istream& input, std::string_view file);

} // namespace ibr::config
