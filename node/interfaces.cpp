// SPDX-License-Identifier: MIT
// Joins rtnetlink's dumps of links and addresses.
#include "interfaces.hpp"

#include "netlink_dump.hpp"

#include <linux/netlink.h>

#include <algorithm>

namespace ibr::node {
namespace {

// Returns the entries that have not been removed. A link that is not IPoIB counts as removed.
template <typename Entry>
std::vector<Entry> dump_entries(route::Dump kind)
{
    std::vector<Entry> entries;
    dump(NETLINK_ROUTE, route::encode_dump(kind, 1), [&](ByteView datagram) {
        for (const route::Message& message : route::decode(datagram)) {
            if (std::holds_alternative<route::End>(message.body))
                return false;
            if (const auto* entry = std::get_if<Entry>(&message.body); entry && !entry->removed)
                entries.push_back(*entry);
        }
        return true;
    });
    return entries;
}

} // namespace

std::vector<IpoibInterface> list_interfaces()
{
    auto links = dump_entries<route::Link>(route::Dump::links);
    std::ranges::sort(links, {}, &route::Link::name);
    const auto addresses = dump_entries<route::LocalAddress>(route::Dump::addresses);

    std::vector<IpoibInterface> interfaces;
    for (const route::Link& link : links) {
        interfaces.push_back({link});
        for (const route::LocalAddress& local : addresses)
            if (local.interface == link.index)
                interfaces.back().addresses.push_back(local.address);
    }
    return interfaces;
}

} // namespace ibr::node
