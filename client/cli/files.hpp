// SPDX-License-Identifier: MIT
#pragma once

#include <string>

namespace ibr::cli {

// With both, readers see the whole text or none of it. They throw Failure.
void create_file(const std::string& path, std::string_view text); // never overwrites
void replace_file(const std::string& path, std::string_view text);

} // namespace ibr::cli
