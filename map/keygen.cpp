// SPDX-License-Identifier: MIT
// The `keygen` command. It never replaces a key, because every node would then refuse the map.
#include "subcommands.hpp"

#include "secret_file.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace ibr::fabric {

bool keygen(const std::string& key_file)
{
    const std::filesystem::path path = std::filesystem::absolute(key_file);
    const bool exists = std::filesystem::exists(path);
    if (!exists) {
        std::filesystem::create_directories(path.parent_path());
        write_private_key(key_file, PrivateKey::generate());
    }
    const PublicKey key = read_private_key(key_file).public_key();
    fmt::print(stderr, "{} {}. Put its public key in map.public_keys on each node:\n",
               exists ? "Kept the private key in" : "Wrote a private key to", printable(key_file));
    fmt::print("{}\n", public_key_text(key));
    return true;
}

} // namespace ibr::fabric
