// SPDX-License-Identifier: MIT
// The `fetch` command: keeps the map's folder on a node up to date from the site's URLs.
#pragma once

#include <string>

namespace ibr::fabric {

// It runs until it is killed, which is safe at any moment. If SIGHUP finds new settings, it starts
// afresh with these arguments. Throws if it cannot start.
[[noreturn]] void fetch(const std::string& config_file, char** arguments);

} // namespace ibr::fabric
