// SPDX-License-Identifier: MIT
// Calls getaddrinfo.
#include "name_addresses.hpp"

#include <netdb.h>

namespace ibr::node {

NameAddresses addresses_of(const Address& name)
{
    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    addrinfo* list = nullptr;
    const int error = getaddrinfo(name.bytes().data(), nullptr, &hints, &list);
    if (error != 0 && error != EAI_NONAME && error != EAI_NODATA)
        return std::nullopt;

    std::vector<Address> addresses;
    if (error != 0)
        return addresses;
    for (const addrinfo* entry = list; entry; entry = entry->ai_next)
        if (auto address = Address::from_sockaddr(*entry->ai_addr))
            addresses.push_back(std::move(*address));
    freeaddrinfo(list);
    return addresses;
}

} // namespace ibr::node
