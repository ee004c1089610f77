// SPDX-License-Identifier: MIT
// Finds and opens the files that the configuration names, with errors that say what is wrong.
#pragma once

#include "site.hpp"

#include <fstream>

namespace ibr::config {

// Returns false only if nothing has this name. open_file() reports every other problem.
bool file_exists(const std::string& file);

// Throws Error for anything but a readable regular file or /dev/null. It never waits on a pipe.
std::ifstream open_file(const std::string& file);

Duration file_age(const std::string& file);

// The absolute form of a path that was written in the given file.
std::string path_beside(std::string_view file, std::string_view path);

} // namespace ibr::config
