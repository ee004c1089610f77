// SPDX-License-Identifier: MIT
// The folder that a web server or a shared file system offers to the nodes.
#pragma once

#include "signing.hpp"

#include <stdexcept>

namespace ibr::fabric {

class WriteFailure : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class PublishedFolder {
public:
    // Creates the folder if it is missing. Throws std::system_error.
    PublishedFolder(std::string path, const PrivateKey& key);

    // That of the lease which an earlier run has left, or zero.
    [[nodiscard]] uint64_t last_generation() const;

    // The map is written with the next lease.
    Hash set_map(Bytes file);
    // Throws WriteFailure.
    void write(const Lease& lease);

    [[nodiscard]] size_t map_size() const { return map_file_.size(); }

private:
    [[nodiscard]] std::string path_of(std::string_view name) const;

    std::string path_;
    PrivateKey key_;
    Bytes map_file_;
    std::optional<Hash> written_map_;
};

} // namespace ibr::fabric
