// SPDX-License-Identifier: MIT
// Names the answers that are no longer valid, so that copies of them can be dropped.
#pragma once

#include "requests/request.hpp"

#include <set>

namespace ibr {

// A destination port, as one of our ports reaches it.
struct RemotePort {
    PortId from{};
    Guid guid{};

    auto operator<=>(const RemotePort&) const = default;
};

// An answer comes from cache entries and from this node's own state. Cache adds to these whenever
// an entry is erased, evicted or changed. Resolver adds to them when the settings, the endpoints,
// the hosts file or the routes change. PortMap does for its own answers. Nothing else does.
struct Invalidations {
    std::set<RemotePort> remote_ports; // answers whose path leads to one of these
    std::set<Address> addresses;       // answers for one of these names or IP addresses
    std::set<PortId> local_ports;      // answers whose path starts at one of these
    bool everything = false;

    void add(const RemotePort& port) { add_to(remote_ports, port); }
    void add(const Address& address) { add_to(addresses, address); }

    [[nodiscard]] bool empty() const
    {
        return !everything && remote_ports.empty() && addresses.empty() && local_ports.empty();
    }

    [[nodiscard]] bool cover(const Request& request, const Outcome& outcome) const
    {
        const PortId port = outcome.endpoint.value_or(EndpointId{}).port;
        const auto is_listed = [&](const std::optional<Address>& address) {
            return address && addresses.contains(*address);
        };
        return everything || local_ports.contains(port) ||
               remote_ports.contains({port, outcome.path.dgid.guid}) ||
               is_listed(request.destination) || is_listed(outcome.ip_of_name);
    }

private:
    // Dropping more answers than this one by one would hold up the loop for milliseconds.
    static constexpr size_t max_listed = 4'096;

    template <typename Item>
    void add_to(std::set<Item>& items, const Item& item)
    {
        if (items.size() < max_listed)
            items.insert(item);
        else
            everything = true;
    }
};

} // namespace ibr
