// SPDX-License-Identifier: MIT
#include "ip_monitor.hpp"

#include "log.hpp"

#include <linux/filter.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>

namespace ibr {
namespace {

// With IPv6 switched off, its groups are simply silent.
constexpr uint32_t groups = RTMGRP_LINK | RTMGRP_NEIGH | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR |
                            RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE | RTMGRP_IPV4_RULE |
                            1U << (RTNLGRP_IPV6_RULE - 1);

constexpr int datagrams_per_turn = 1'024;

} // namespace

IpMonitor::IpMonitor(EventLoop& loop, Resolver& resolver, KernelRoutes& routes)
    : resolver_(resolver), routes_(routes), neighbours_(resolver, routes),
      events_(NETLINK_ROUTE, groups),
      watch_(loop, events_.fd(), [this](uint32_t) { read_events(); }),
      retry_(loop, [this] { read_everything(); })
{
    watch_.go_first();
    read_everything();
}

void IpMonitor::read_events()
{
    bool routes_changed = false;
    bool has_new_link = false;
    ByteView datagram;
    for (int i = 0; i < datagrams_per_turn && !(datagram = events_.receive()).empty(); ++i) {
        for (const route::Message& message : route::decode(datagram)) {
            if (const auto* neighbour = std::get_if<route::Neighbour>(&message.body)) {
                if (links_.contains(neighbour->interface))
                    neighbours_.update(*neighbour);
                continue;
            }
            if (const auto* link = std::get_if<route::Link>(&message.body))
                has_new_link = apply(*link) || has_new_link;
            else if (const auto* address = std::get_if<route::LocalAddress>(&message.body))
                apply(*address);
            // IPv4 routes go without a word when their link or address does.
            routes_changed =
                routes_changed || !std::holds_alternative<std::monostate>(message.body);
        }
    }

    const bool overrun = events_.take_overrun();
    if (overrun)
        log::info("missed some changes to the network; reading it again");
    if (overrun || has_new_link)
        read_everything();
    else if (routes_changed)
        report_interfaces();
}

void IpMonitor::read_everything()
{
    // What is queued is older than the dump, and the events that would correct it may be lost.
    while (!events_.receive().empty()) {
    }
    events_.take_overrun();

    const auto links = routes_.dump(route::Dump::links);
    const auto addresses = routes_.dump(route::Dump::addresses);
    links_.clear();
    if (links && addresses) {
        for (const route::Message& message : *links)
            if (const auto* link = std::get_if<route::Link>(&message.body))
                apply(*link);
        for (const route::Message& message : *addresses)
            if (const auto* address = std::get_if<route::LocalAddress>(&message.body))
                apply(*address);
    }
    report_interfaces();

    filter_neighbour_events();
    const auto entries = routes_.dump(route::Dump::neighbours);
    std::vector<route::Neighbour> neighbours;
    for (const route::Message& message : entries.value_or(std::vector<route::Message>{}))
        if (const auto* neighbour = std::get_if<route::Neighbour>(&message.body))
            if (links_.contains(neighbour->interface))
                neighbours.push_back(*neighbour);
    neighbours_.replace(neighbours);

    if (!links || !addresses || !entries)
        retry_.set_after(std::chrono::seconds(1));
}

bool IpMonitor::apply(const route::Link& link)
{
    if (link.removed) {
        links_.erase(link.index);
        return false;
    }
    const auto [known, is_new] = links_.try_emplace(link.index);
    known->second.link = link;
    return is_new;
}

void IpMonitor::apply(const route::LocalAddress& address)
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

// Ethernet's neighbours change state all day, and each change would wake a compute node's CPU.
void IpMonitor::filter_neighbour_events()
{
    constexpr uint16_t equals = BPF_JMP | BPF_JEQ | BPF_K;
    constexpr sock_filter accept = BPF_STMT(BPF_RET | BPF_K, UINT32_MAX);
    // The filter reads big-endian values, and netlink writes the host's order.
    std::vector<sock_filter> program = {
        BPF_STMT(BPF_LD | BPF_H | BPF_ABS, offsetof(nlmsghdr, nlmsg_type)),
        BPF_JUMP(equals, htons(RTM_NEWNEIGH), 2, 0),
        BPF_JUMP(equals, htons(RTM_DELNEIGH), 1, 0),
        accept,
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, sizeof(nlmsghdr) + offsetof(ndmsg, ndm_ifindex)),
    };
    for (const auto& [index, link] : links_) {
        program.push_back(BPF_JUMP(equals, htonl(static_cast<uint32_t>(index)), 0, 1));
        program.push_back(accept);
    }
    program.push_back(BPF_STMT(BPF_RET | BPF_K, 0));

    const sock_fprog filter{static_cast<uint16_t>(program.size()), program.data()};
    if (setsockopt(events_.fd(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) != 0) {
        const int ignored = 0;
        setsockopt(events_.fd(), SOL_SOCKET, SO_DETACH_FILTER, &ignored, sizeof(ignored));
    }
}

void IpMonitor::report_interfaces()
{
    routes_.forget();
    resolver_.on_routes_changed();

    std::vector<Interface> interfaces;
    for (const auto& [index, known] : links_) {
        if (known.addresses.empty() || !known.link.pkey)
            continue;
        interfaces.push_back({index, known.link.name, known.link.port, known.link.pkey});
        for (const auto& [address, prefix_length] : known.addresses)
            interfaces.back().addresses.push_back(address);
    }
    if (interfaces == reported_)
        return;
    reported_ = interfaces;
    resolver_.set_interfaces(std::move(interfaces));
}

} // namespace ibr
