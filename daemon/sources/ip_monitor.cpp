// SPDX-License-Identifier: MIT
// Reads rtnetlink's events, and merges them with the dumps that run beside them.
#include "ip_monitor.hpp"

#include "log.hpp"

#include <linux/filter.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>

namespace ibr {
namespace {

// If IPv6 is switched off, its groups are simply silent.
constexpr uint32_t groups = RTMGRP_LINK | RTMGRP_NEIGH | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR |
                            RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE | RTMGRP_IPV4_RULE |
                            1U << (RTNLGRP_IPV6_RULE - 1);

constexpr int datagrams_per_turn = 1'024;
constexpr size_t max_events_during_dump = 16'384;
constexpr std::chrono::seconds dump_retry_pause(1);

} // namespace

IpMonitor::IpMonitor(EventLoop& loop, Background& background, Resolver& resolver, Dump dump)
    : background_(background), resolver_(resolver), dump_(std::move(dump)),
      neighbours_(background, resolver), events_(NETLINK_ROUTE, groups),
      watch_(loop, events_.fd(), [this](uint32_t) { read_events(); }),
      retry_(loop, [this] { request_dump(); })
{
    watch_.go_first();
    finish_dump(dump_());
}

void IpMonitor::read_events()
{
    std::set<int> changed_interfaces;
    bool has_read_all = false;
    for (int i = 0; i < datagrams_per_turn && !has_read_all; ++i) {
        const ByteView datagram = events_.receive();
        has_read_all = datagram.empty();
        for (const route::Message& message : route::decode(datagram))
            apply_event(message, changed_interfaces);
    }
    if (!changed_interfaces.empty())
        resolver_.on_interfaces_changed(changed_interfaces);
    filter_neighbour_events();
    report_interfaces();

    if (events_.take_overrun()) {
        log::info("missed some changes to the network; reading it again");
        // The events that are still queued would undo the dump, and their successors may be lost.
        while (!has_read_all)
            has_read_all = events_.receive().empty();
        events_.take_overrun();
        resolver_.on_route_events_lost();
        request_dump();
    }
    // A new link may have addresses and neighbours already, as a bond has when its first slave
    // joins.
    if (std::exchange(has_new_link_, false))
        request_dump();
}

void IpMonitor::apply_event(const route::Message& message, std::set<int>& changed_interfaces)
{
    if (const auto* changed = std::get_if<route::Route>(&message.body)) {
        resolver_.on_route_changed(*changed);
        return;
    }
    if (const auto* link = std::get_if<route::Link>(&message.body)) {
        changed_interfaces.insert(link->index);
        has_new_link_ = has_new_link_ || (!link->removed && !links_.contains(link->index));
    } else if (const auto* address = std::get_if<route::LocalAddress>(&message.body)) {
        changed_interfaces.insert(address->interface);
    } else if (const auto* neighbour = std::get_if<route::Neighbour>(&message.body);
               neighbour && links_.contains(neighbour->interface)) {
        neighbours_.update(*neighbour);
    }
    links_.apply(message);

    if (is_dumping_ && events_during_dump_.size() < max_events_during_dump)
        events_during_dump_.push_back(message);
    else if (is_dumping_)
        needs_another_dump_ = true;
}

// A dump that is under way may have passed the change that this one is for.
void IpMonitor::request_dump()
{
    if (is_dumping_)
        needs_another_dump_ = true;
    else
        start_dump();
}

void IpMonitor::start_dump()
{
    is_dumping_ = true;
    retry_.stop();
    background_.run(dump_,
                    [this](std::optional<NetworkState> state) { finish_dump(std::move(state)); });
}

void IpMonitor::finish_dump(std::optional<NetworkState> state)
{
    is_dumping_ = false;
    const std::vector<route::Message> events = std::exchange(events_during_dump_, {});
    if (state) {
        // The last event for a link, an address or a neighbour is at least as new as the dump's
        // entry. If it is not, a later event is still waiting in the socket.
        for (const route::Message& event : events)
            state->apply(event);
        links_ = std::move(state->links);
        report_interfaces();
        neighbours_.replace(state->neighbours);
        // If only the dump has shown a link, the socket has dropped its neighbours' events so far.
        if (filtered_for_ && !std::ranges::includes(*filtered_for_, links_.indexes()))
            needs_another_dump_ = true;
        filter_neighbour_events();
    }
    if (std::exchange(needs_another_dump_, false))
        start_dump();
    else if (!state)
        retry_.set_after(dump_retry_pause);
}

// Ethernet's neighbours change state all day, and each change would wake a compute node's CPU. So
// the socket passes only the neighbour events of IPoIB links.
void IpMonitor::filter_neighbour_events()
{
    const std::vector<int> interfaces = links_.indexes();
    if (filtered_for_ == interfaces)
        return;
    filtered_for_ = interfaces;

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
    for (const int index : interfaces) {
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
    std::vector<Interface> interfaces = links_.interfaces();
    if (interfaces == reported_)
        return;
    reported_ = interfaces;
    resolver_.set_interfaces(std::move(interfaces));
}

} // namespace ibr
