// SPDX-License-Identifier: MIT
// This node's endpoints, and which names and IP addresses belong to each.
#pragma once

#include "paths/port.hpp"

namespace ibr {

// A port's membership of one partition.
struct Endpoint {
    EndpointId id;
    Pkey pkey;
    Gid gid;
    bool active = false;
    std::vector<Address> addresses;
    std::vector<int> interfaces;

    bool operator==(const Endpoint&) const = default;
};

struct OwnAddress {
    EndpointId endpoint;
    Gid gid; // an interface may use an alias GUID

    bool operator==(const OwnAddress&) const = default;
};

// The sources of this node's own names and addresses.
struct LocalNames {
    std::vector<EndpointSetting> settings;
    std::vector<Interface> interfaces;
    std::string host_name;
};

// The Resolver builds this again whenever a port or an address changes.
class Endpoints {
public:
    Endpoints() = default;
    Endpoints(const Ports& ports, const LocalNames& names);

    // Sorted by device, port, and index in the P_Key table.
    [[nodiscard]] const std::vector<Endpoint>& all() const { return endpoints_; }
    [[nodiscard]] const Endpoint* find(EndpointId id) const;
    [[nodiscard]] const Endpoint* of_interface(int index) const;
    [[nodiscard]] std::span<const OwnAddress> owners(const Address& address) const;

    // The first endpoint that fits, preferring active ports and then those in that subnet.
    template <typename Fits>
    [[nodiscard]] const Endpoint* choose(uint64_t subnet_prefix, Fits fits) const
    {
        const auto rank = [&](const Endpoint& endpoint) {
            return std::pair{endpoint.active, endpoint.gid.prefix == subnet_prefix};
        };
        const Endpoint* best = nullptr;
        for (const Endpoint& endpoint : endpoints_)
            if (fits(endpoint) && (!best || rank(endpoint) > rank(*best)))
                best = &endpoint;
        return best;
    }

    bool operator==(const Endpoints&) const = default;

private:
    void add_port(const Port& port);
    void add_address(Endpoint& endpoint, const Address& address, Gid gid);
    void add_host_name(const std::string& host_name);

    std::vector<Endpoint> endpoints_;
    std::map<Address, std::vector<OwnAddress>> own_;
};

} // namespace ibr
