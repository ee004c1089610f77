// SPDX-License-Identifier: MIT
// Adapters and their ports as libibumad sees them, which needs no verbs provider.
#pragma once

#include "fabric.hpp"

#include <set>

namespace ibr {

std::set<std::string> scan_devices();

// The InfiniBand ports alone: RoCE and iWARP have no subnet administrator. Nothing if the adapter
// cannot be read.
std::optional<std::vector<PortInfo>> scan_ports(const std::string& device);

} // namespace ibr
