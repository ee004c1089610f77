// SPDX-License-Identifier: MIT
// Reads this host's ports, and picks one.
#include "local_port.hpp"

#include "devices.hpp"
#include "ports.hpp"

#include <fmt/format.h>

namespace ibr::fabric {

PortInfo find_local_port(const std::string& name)
{
    std::vector<PortInfo> active;
    for (const node::Device& device : node::list_devices())
        if (name.empty() || name == device.name || name.starts_with(device.name + ":"))
            for (PortInfo& port : node::read_adapter(device.name, nullptr).ports)
                if (port.active && (name.empty() || name == device.name || name == port.name()))
                    active.push_back(std::move(port));
    if (active.empty())
        throw std::runtime_error(name.empty()
                                     ? "this host has no active InfiniBand port"
                                     : fmt::format("{} is not an active InfiniBand port", name));

    std::stable_partition(active.begin(), active.end(), runs_master_sm);
    if (active.size() > 1 && runs_master_sm(active[1]))
        throw std::runtime_error(
            fmt::format("both {} and {} have a master SM; run one publisher for each, with --port",
                        active[0].name(), active[1].name()));
    return active.front();
}

} // namespace ibr::fabric
