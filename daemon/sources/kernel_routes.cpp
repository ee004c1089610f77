// SPDX-License-Identifier: MIT
// Sends one rtnetlink request at a time, and collects its replies.
#include "kernel_routes.hpp"

#include <linux/netlink.h>

namespace ibr {
namespace {

// On a busy container host a dump is often interrupted, and the next attempt is likely to succeed.
constexpr int dump_attempts = 8;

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

route::Route KernelRoutes::ask_for_route(const Bytes& request)
{
    for (route::Message& reply : ask(request))
        if (auto* found = std::get_if<route::Route>(&reply.body))
            return std::move(*found);
    return {};
}

route::Route KernelRoutes::look_up(int interface, const Address& destination)
{
    route::Route route =
        ask_for_route(route::encode_route_query(interface, destination, ++sequence_));
    // An entry of the table need not name a source, so that is a question of its own.
    if (interface == 0)
        route.source = ask_for_route(route::encode_source_query(destination, ++sequence_)).source;
    return route;
}

std::optional<std::vector<route::Message>> KernelRoutes::dump(route::Dump kind)
{
    std::vector<route::Message> messages = ask(route::encode_dump(kind, ++sequence_));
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

std::optional<NetworkState> dump_network()
try {
    KernelRoutes kernel;
    NetworkState state;
    for (const auto kind : {route::Dump::links, route::Dump::addresses, route::Dump::neighbours}) {
        std::optional<std::vector<route::Message>> part;
        for (int attempt = 0; attempt < dump_attempts && !part; ++attempt)
            part = kernel.dump(kind);
        if (!part)
            return std::nullopt;
        for (const route::Message& message : *part)
            state.apply(message);
    }
    return state;
} catch (const std::system_error&) {
    return std::nullopt;
}

} // namespace ibr
