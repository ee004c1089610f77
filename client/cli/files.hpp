// SPDX-License-Identifier: MIT
// Writes the files that --output names.
#pragma once

#include <string>

namespace ibr::cli {

// A reader of the file sees the whole text or none of it. Both throw Failure.
void create_file(const std::string& path, std::string_view text); // never overwrites
void replace_file(const std::string& path, std::string_view text);

} // namespace ibr::cli
