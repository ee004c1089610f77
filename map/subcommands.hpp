// SPDX-License-Identifier: MIT
// The commands of ibresolved-map that end by themselves. Each prints its result, and returns
// whether all is well. Each may throw.
#pragma once

#include "options.hpp"

namespace ibr::fabric {

struct ShowOptions {
    std::string path = "/run/ibresolved-map";
    std::vector<PublicKey> public_keys;
    bool lists_ports = false;
};

struct VerifyOptions {
    SmOptions sm;
    std::string path; // of a published folder, a lease or a map; empty to survey the subnet
    size_t rows = SIZE_MAX;
    double sa_percent = 25;
};

bool keygen(const std::string& key_file);
bool show(const ShowOptions& options);
bool verify(const VerifyOptions& options);

} // namespace ibr::fabric
