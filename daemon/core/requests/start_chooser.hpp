// SPDX-License-Identifier: MIT
// Chooses the endpoint that a request leaves from, and the address that a name stands for there.
#pragma once

#include "requests/resolver_parts.hpp"

namespace ibr {

struct Start {
    Cause cause = Cause::none;
    const Endpoint* endpoint = nullptr;
    Gid gid;
    std::optional<Address> chosen_source;
    bool has_partition = true; // false if nothing in the request picks a partition
    std::optional<Address> ip_of_name;
    unsigned number = 0; // tells it from the other starts of its request
};

class StartChooser {
public:
    StartChooser(const ResolverParts& parts, const Request& request)
        : parts_(parts), request_(request)
    {
    }

    [[nodiscard]] Start choose(const std::optional<Address>& destination) const;
    // A start for those of a name's addresses that are on InfiniBand, the likeliest first.
    [[nodiscard]] std::vector<Start> for_addresses(std::span<const Address> addresses) const;
    // The usual start, and one on each other port that could reach a GID or a listed name.
    [[nodiscard]] std::vector<Start> on_each_port(const Start& usual) const;

    [[nodiscard]] bool picks_port() const;
    [[nodiscard]] bool fits_hint(const Endpoint& endpoint) const;

private:
    // How well an address suits a start. Less is better.
    enum class Nearness : uint8_t { routed, on_link, in_subnet, listed };

    [[nodiscard]] Gid destination_gid(const Endpoint& endpoint) const;
    [[nodiscard]] std::optional<Nearness> nearness(const Endpoint& endpoint,
                                                   const Address& address) const;
    [[nodiscard]] Start at_address(const Address& source) const;
    [[nodiscard]] Start at_endpoint(const std::optional<Address>& destination,
                                    std::optional<PortId> only = {}) const;

    const ResolverParts& parts_;
    const Request& request_;
};

} // namespace ibr
