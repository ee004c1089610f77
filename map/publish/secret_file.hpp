// SPDX-License-Identifier: MIT
// The files that hold the private key and the SA's key. No message here repeats what is in one.
#pragma once

#include "report.hpp"
#include "signing.hpp"

namespace ibr::fabric {

// The words outside comments. Throws config::Error, also if every user may read the file.
std::vector<std::string> read_secret_words(const std::string& file);

// Throws config::Error.
PrivateKey read_private_key(const std::string& file);
// Throws std::system_error, also if the file exists.
void write_private_key(const std::string& file, const PrivateKey& key);

} // namespace ibr::fabric
