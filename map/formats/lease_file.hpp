// SPDX-License-Identifier: MIT
// The signed file that holds a lease. docs/protocol.md has the format.
#pragma once

#include "file_header.hpp"
#include "signing.hpp"

namespace ibr::fabric {

inline constexpr FileHeader lease_header{"lease", 0x4942'5245'534c'5345 /* "IBRESLSE" */, 1, 8'192};

// The daemon reads every file with this suffix. The publisher's is the one name that a site's web
// server must serve, beside the maps.
inline constexpr std::string_view lease_suffix = ".lease";
inline constexpr std::string_view published_lease_name = "current.lease";

Bytes encode_lease(const Lease& lease, const PrivateKey& key);

// Throws BadFile, unless one of the keys has signed it.
Lease decode_lease(ByteView file, std::span<const PublicKey> keys);
// For showing a lease to a person. Throws BadFile.
Lease decode_lease_without_checking(ByteView file);

} // namespace ibr::fabric
