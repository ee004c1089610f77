// SPDX-License-Identifier: MIT
// The compressed file that holds a fabric map. docs/protocol.md has the format.
#pragma once

#include "fabric/lease.hpp"
#include "fabric/map.hpp"
#include "file_header.hpp"

namespace ibr::fabric {

inline constexpr FileHeader map_header{"fabric map", 0x4942'5245'534d'4150 /* "IBRESMAP" */, 1,
                                       16 << 20};
inline constexpr std::string_view map_suffix = ".map";

std::string map_file_name(const Hash& hash);

// Equal maps give equal files. Throws BadFile if a reader would refuse the file for its size.
Bytes encode_map(const Map& map);

// Throws BadFile, unless this is the file that a lease names by that hash. Call it first, so that
// nothing is parsed that the publisher has not vouched for.
void check_map_hash(ByteView file, const Hash& hash);

// These two throw BadFile.
Map decode_map(ByteView file);
// Returns a view for each of the sources that the map has. It never holds the whole table of
// routes.
std::map<Guid, MapView> decode_map_views(ByteView file, std::span<const Guid> sources);

} // namespace ibr::fabric
