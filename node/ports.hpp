// SPDX-License-Identifier: MIT
// Reads an adapter's ports, on any thread. That is slow: on mlx5, each of a port's 128 P_Keys costs
// a firmware command.
#pragma once

#include "port_info.hpp"

#include <infiniband/verbs.h>

#include <map>
#include <memory>

namespace ibr::node {

using Verbs = std::shared_ptr<ibv_context>;

struct AdapterReading {
    bool is_readable = false;
    std::vector<PortInfo> ports; // only the InfiniBand ports
    std::vector<SkippedPort> skipped;
    // Where each alias is in its port's GID table. PortInfo::gids leaves out the empty entries.
    std::map<Gid, unsigned> alias_indexes;
    std::string firmware;
    // Ports come from libibumad. Verbs add events, multicast and some of the ports' attributes.
    Verbs verbs;
    std::string verbs_error;
};

// Opens the adapter's verbs context if `verbs` is null. It does not throw.
AdapterReading read_adapter(const std::string& device, Verbs verbs);

// The node GUID of each device that libibverbs lists, by name. This opens no device, so it is fast.
std::map<std::string, Guid> list_device_guids();

} // namespace ibr::node
