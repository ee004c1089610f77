// SPDX-License-Identifier: MIT
#pragma once

#include "site.hpp"

#include <fstream>

namespace ibr::config {

// False only if nothing has this name; whatever else is wrong, open_file() will say.
bool file_exists(const std::string& file);

// Throws Error for anything but a readable regular file or /dev/null, and never waits for a writer.
std::ifstream open_file(const std::string& file);

Duration file_age(const std::string& file);

// The absolute form of a path that was written in the given file.
std::string path_beside(std::string_view file, std::string_view path);

} // namespace ibr::config
