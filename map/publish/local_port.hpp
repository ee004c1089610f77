// SPDX-License-Identifier: MIT
// Chooses the local port through which the SA is read.
#pragma once

#include "port_info.hpp"

namespace ibr::fabric {

// The port with this name, or this device's only port. With no name, it is the port on which the
// master SM runs, or else the first active one. Throws std::runtime_error if none is active, or if
// several have a master SM.
PortInfo find_local_port(const std::string& name);

inline bool runs_master_sm(const PortInfo& port)
{
    return port.active && port.sm_lid == port.lid;
}

} // namespace ibr::fabric
