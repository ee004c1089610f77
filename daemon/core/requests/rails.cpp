// SPDX-License-Identifier: MIT
// Pairs this node's endpoints with a host's addresses.
#include "requests/rails.hpp"

namespace ibr {
namespace {

// One IP version is enough, because the other leads to the same ports.
std::vector<Address> addresses_near(const ResolverParts& parts, const Endpoint& endpoint,
                                    std::span<const Address> addresses)
{
    std::vector<Address> near;
    for (const Address& address : addresses)
        if ((near.empty() || near.front().type() == address.type()) &&
            (parts.addresses.link_to(endpoint, address) != 0 ||
             (parts.addresses.listed(endpoint, address) &&
              parts.routes.leaves_from(endpoint, address))))
            near.push_back(address);
    std::ranges::sort(near);
    return near;
}

} // namespace

std::vector<Rail> rails_to(const ResolverParts& parts, const Address& name,
                           std::span<const Address> addresses)
{
    std::vector<Rail> rails;
    std::map<std::vector<Address>, std::vector<EndpointId>> networks;
    std::set<uint16_t> listed_partitions;
    for (const Endpoint& endpoint : parts.endpoints.all()) {
        if (!endpoint.active)
            continue;
        if (auto near = addresses_near(parts, endpoint, addresses); !near.empty())
            networks[std::move(near)].push_back(endpoint.id);
        else if (const Host* host = parts.addresses.host(name, endpoint.pkey);
                 host && host->pkey && listed_partitions.insert(endpoint.id.partition).second)
            rails.push_back({endpoint.id, name});
    }
    // Where rails share an IP network, every pair would be 64 paths for each host with eight ports.
    // Jobs keep to one rail, so the first port goes with the lowest address, and so on.
    for (const auto& [near, endpoints] : networks)
        for (size_t i = 0; i < std::max(near.size(), endpoints.size()); ++i)
            rails.push_back({endpoints[i % endpoints.size()], near[i % near.size()]});
    return rails;
}

} // namespace ibr
