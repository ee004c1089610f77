// SPDX-License-Identifier: MIT
// Calls getaddrinfo for the core.
#include "system_resolver.hpp"

#include <netdb.h>

namespace ibr {
namespace {

// An empty list means that the name has no address. No list means that the lookup failed.
using Result = std::optional<std::vector<Address>>;

Result addresses_of(const Address& name)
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

} // namespace

void look_up_name(Background& background, Resolver& resolver, const Address& name)
{
    background.run([name] { return addresses_of(name); },
                   [&resolver, name](Result result) { resolver.on_name(name, std::move(result)); });
}

} // namespace ibr
