// SPDX-License-Identifier: MIT
#include "kernel_routes.hpp"

#include <linux/netlink.h>

namespace ibr {
namespace {

// Asking again takes a few microseconds, so the cache is small and simply starts over.
constexpr size_t max_cached_routes = 4'096;

bool is_link_local(const Address& address)
{
    const std::string& bytes = address.bytes();
    return address.type() == Address::Type::ipv6 && bytes[0] == '\xfe' && (bytes[1] & 0xc0) == 0x80;
}

} // namespace

KernelRoutes::KernelRoutes() : socket_(NETLINK_ROUTE, 0) {}

std::vector<route::Message> KernelRoutes::ask(const Bytes& request)
{
    std::vector<route::Message> replies;
    if (!socket_.send(request))
        return replies;
    for (ByteView datagram; !(datagram = socket_.receive()).empty();) {
        for (route::Message& message : route::decode(datagram))
            if (message.sequence == sequence_)
                replies.push_back(std::move(message));
        if (!replies.empty() && (std::holds_alternative<route::End>(replies.back().body) ||
                                 std::holds_alternative<route::Route>(replies.back().body)))
            break;
    }
    return replies;
}

const route::Route& KernelRoutes::look_up(int interface, const Address& destination)
{
    const std::pair key{interface, destination};
    if (const auto cached = cache_.find(key); cached != cache_.end())
        return cached->second;
    if (cache_.size() >= max_cached_routes)
        cache_.clear();

    route::Route& route = cache_[key];
    for (route::Message& reply :
         ask(route::encode_route_query(interface, destination, ++sequence_)))
        if (auto* found = std::get_if<route::Route>(&reply.body))
            route = std::move(*found);
    return route;
}

std::optional<Address> KernelRoutes::source_for(const Address& destination)
{
    // Every interface has a route to it, and the kernel would just name the first.
    if (is_link_local(destination))
        return std::nullopt;
    return look_up(0, destination).source;
}

bool KernelRoutes::is_on_link(int interface, const Address& destination)
{
    return look_up(interface, destination).is_on_link;
}

std::optional<std::vector<route::Message>> KernelRoutes::dump(route::Dump table)
{
    std::vector<route::Message> messages = ask(route::encode_dump(table, ++sequence_));
    const auto* end = messages.empty() ? nullptr : std::get_if<route::End>(&messages.back().body);
    if (!end || end->error != 0 ||
        std::any_of(messages.begin(), messages.end(),
                    [](const route::Message& message) { return message.dump_interrupted; }))
        return std::nullopt;
    return messages;
}

bool KernelRoutes::probe(int interface, const Address& neighbour)
{
    const auto replies = ask(route::encode_probe(interface, neighbour, ++sequence_));
    const auto* end = replies.empty() ? nullptr : std::get_if<route::End>(&replies.back().body);
    return end && end->error == 0;
}

} // namespace ibr
