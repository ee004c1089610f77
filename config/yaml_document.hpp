// SPDX-License-Identifier: MIT
// Loads one YAML document with yaml-cpp, within limits on its size, depth and aliases.
#pragma once

#include <yaml-cpp/yaml.h>

#include <istream>
#include <string_view>

namespace ibr::config {

// Throws Error.
YAML::Node load_yaml_document(std::istream& input, std::string_view file);

// Use these in place of Node::IsNull() and Node::Scalar(), because they handle no-break spaces.
// The text is empty for anything but a scalar.
bool is_null(const YAML::Node& node);
std::string text_of(const YAML::Node& node);

// Lines count from 1. An alias has the line of its anchor.
size_t line_of(const YAML::Node& node);

} // namespace ibr::config
