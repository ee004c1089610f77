// SPDX-License-Identifier: MIT
// Applies messages, from dumps and events alike.
#include "network_state.hpp"

namespace ibr {

void IpoibLinks::apply(const route::Message& message)
{
    if (const auto* address = std::get_if<route::LocalAddress>(&message.body))
        apply_address(*address);
    else if (const auto* link = std::get_if<route::Link>(&message.body); link && link->removed)
        links_.erase(link->index);
    else if (link)
        links_[link->index].link = *link;
}

void IpoibLinks::apply_address(const route::LocalAddress& address)
{
    const auto link = links_.find(address.interface);
    if (link == links_.end())
        return;
    auto& addresses = link->second.addresses;
    const std::pair entry{address.address, address.prefix_length};
    if (address.removed)
        std::erase(addresses, entry);
    else if (std::count(addresses.begin(), addresses.end(), entry) == 0)
        addresses.push_back(entry);
}

std::vector<int> IpoibLinks::indexes() const
{
    std::vector<int> indexes;
    for (const auto& [index, link] : links_)
        indexes.push_back(index);
    return indexes;
}

std::vector<Interface> IpoibLinks::interfaces() const
{
    std::vector<Interface> interfaces;
    for (const auto& [index, known] : links_) {
        if (known.addresses.empty() || !known.link.pkey)
            continue;
        interfaces.push_back({index, known.link.name, known.link.port, known.link.pkey});
        for (const auto& [address, prefix_length] : known.addresses)
            interfaces.back().addresses.push_back(address);
    }
    return interfaces;
}

void NetworkState::apply(const route::Message& message)
{
    links.apply(message);
    if (const auto* entry = std::get_if<route::Neighbour>(&message.body);
        entry && links.contains(entry->interface))
        neighbours.insert_or_assign({entry->interface, entry->address}, *entry);
}

} // namespace ibr
