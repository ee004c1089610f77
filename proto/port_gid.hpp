// SPDX-License-Identifier: MIT
// Reads a port's GID as a person wrote it, and recognises what people write in its place.
#pragma once

#include "identifiers.hpp"

namespace ibr {

// Any subnet prefix will do. So an IPv6 address passes unless its form gives it away.
std::optional<Gid> parse_port_gid(std::string_view text);

// For a text that parse_port_gid() refuses: what it looks like, and what to write. It is printable.
std::string why_not_port_gid(std::string_view text);

} // namespace ibr
