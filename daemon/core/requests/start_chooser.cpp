// SPDX-License-Identifier: MIT
// The rules by which a source, a hint, the IP routes and the hosts file pick an endpoint.
#include "requests/start_chooser.hpp"

namespace ibr {

bool StartChooser::fits_hint(const Endpoint& endpoint) const
{
    const PathQuery& hint = request_.hint;
    const PortInfo& port = parts_.ports.at(endpoint.id.port).info();
    return (!request_.port || request_.port == endpoint.id.port) &&
           (!hint.sgid || port.find_source(hint.sgid)) &&
           (hint.slid == Lid{} || port.owns(hint.slid));
}

bool StartChooser::picks_port() const
{
    return request_.source || request_.interface != 0 || request_.port || request_.hint.sgid ||
           request_.hint.slid != Lid{};
}

Start StartChooser::choose(const std::optional<Address>& destination) const
{
    if (request_.source)
        return at_address(*request_.source);
    if (request_.interface != 0) {
        const Endpoint* endpoint = parts_.endpoints.of_interface(request_.interface);
        return endpoint ? Start{.endpoint = endpoint, .gid = endpoint->gid}
                        : Start{Cause::no_source};
    }
    if (!destination || destination->is_name())
        return at_endpoint(destination);

    if (const auto& routed = parts_.routes.source_for(*destination)) {
        if (Start start = at_address(*routed); start.endpoint) {
            start.chosen_source = routed;
            return start;
        }
    }
    // librdmacm dereferences the source of an IP lookup, so there must be one to give it.
    const Start start = picks_port() ? at_endpoint(destination) : Start{};
    return start.chosen_source ? start : Start{Cause::no_source};
}

Start StartChooser::at_address(const Address& source) const
{
    const auto owners = parts_.endpoints.owners(source);
    const auto in_hinted_partition = [&](const OwnAddress& own) {
        return own.endpoint.partition == request_.hint.pkey.partition();
    };
    const bool hint_decides = std::any_of(owners.begin(), owners.end(), in_hinted_partition);

    Start start{Cause::no_source};
    for (const OwnAddress& own : owners) {
        const Endpoint* endpoint = parts_.endpoints.find(own.endpoint);
        if (!fits_hint(*endpoint) || (hint_decides && !in_hinted_partition(own)))
            continue;
        if (!start.endpoint || (endpoint->active && !start.endpoint->active))
            start = {.endpoint = endpoint, .gid = own.gid};
        // A port's child interfaces share its link-local address, and ACM carries no scope.
        else if (endpoint->active && !source.is_name())
            return {Cause::no_source};
    }
    return start;
}

Start StartChooser::at_endpoint(const std::optional<Address>& destination,
                                std::optional<PortId> only) const
{
    Pkey pkey = request_.hint.pkey;
    uint64_t subnet = request_.hint.dgid.prefix;
    if (const Host* host = destination ? parts_.addresses.host(*destination, pkey) : nullptr) {
        subnet = host->gid.prefix;
        pkey = pkey ? pkey : host->pkey;
    }
    const auto fits_port = [&](const Endpoint& endpoint) {
        return fits_hint(endpoint) && (!only || only == endpoint.id.port);
    };
    const Endpoint* endpoint = parts_.endpoints.choose(subnet, [&](const Endpoint& candidate) {
        return (!pkey || candidate.id.partition == pkey.partition()) && fits_port(candidate);
    });
    if (!endpoint)
        return {parts_.endpoints.choose(subnet, fits_port) ? Cause::no_partition
                                                           : Cause::no_source};

    // A full member of its first partition reaches every port there. It must not get another: the
    // shim of release 0.1.0 leaves out the P_Key of a program that has named this one.
    const bool has_partition =
        pkey || (destination && !destination->is_name()) || endpoint->pkey.is_full_member();
    Start start{.endpoint = endpoint, .gid = endpoint->gid, .has_partition = has_partition};
    for (const Address& address : endpoint->addresses)
        if (destination && !start.chosen_source && address.type() == destination->type())
            start.chosen_source = address;
    return start;
}

// The hosts file does not say which rail an address is on, so the IP routes are asked first.
std::optional<StartChooser::Nearness> StartChooser::nearness(const Endpoint& endpoint,
                                                             const Address& address) const
{
    const auto listed = parts_.addresses.listed(endpoint, address);
    const bool is_on_link = parts_.addresses.link_to(endpoint, address) != 0;
    if (!listed && !is_on_link)
        return std::nullopt;
    if (parts_.routes.leaves_from(endpoint, address))
        return Nearness::routed;
    if (is_on_link)
        return Nearness::on_link;
    return listed->value.prefix == endpoint.gid.prefix ? Nearness::in_subnet : Nearness::listed;
}

std::vector<Start> StartChooser::for_addresses(std::span<const Address> addresses) const
{
    const Pkey pkey = request_.hint.pkey;
    std::multimap<std::tuple<bool, bool, Nearness>, Start> ranked;
    for (const Address& address : addresses) {
        Start start = choose(address);
        const auto near = start.endpoint ? nearness(*start.endpoint, address) : std::nullopt;
        if (!near)
            continue;
        start.ip_of_name = address;
        start.number = static_cast<unsigned>(ranked.size()) + 1;
        const bool lacks_partition =
            pkey && !parts_.ports.at(start.endpoint->id.port).info().find_pkey(pkey);
        // Without a source, the order is the system resolver's.
        ranked.emplace(std::tuple{!start.endpoint->active, lacks_partition,
                                  picks_port() ? *near : Nearness::routed},
                       start);
    }

    std::vector<Start> starts;
    for (const auto& [rank, start] : ranked) {
        // If the rail that was picked is dead, another rail's address must not hide that.
        if (picks_port() && rank != ranked.begin()->first)
            break;
        const auto has_same_port = [&, &start = start](const Start& earlier) {
            return earlier.endpoint->id.port == start.endpoint->id.port;
        };
        // A further neighbour on one link is most likely the same port by another IP version.
        if (std::ranges::none_of(starts, has_same_port) ||
            parts_.addresses.listed(*start.endpoint, *start.ip_of_name))
            starts.push_back(start);
    }
    return starts;
}

// It is zero for a LID, which names a port only within one subnet, and for an IP address, whose
// route picks the port.
Gid StartChooser::destination_gid(const Endpoint& endpoint) const
{
    const auto& address = request_.destination;
    if (request_.hint.dlid != Lid{} || (address && !address->is_name()))
        return {};
    if (!address)
        return request_.hint.dgid;
    const auto listed = parts_.addresses.listed(endpoint, *address);
    return listed ? listed->value : Gid{};
}

std::vector<Start> StartChooser::on_each_port(const Start& usual) const
{
    std::vector<Start> starts{usual};
    const Gid destination = destination_gid(*usual.endpoint);
    if (!destination || picks_port())
        return starts;

    // Subnets often share the link-local prefix, and every SA takes it for its own. A prefix that
    // no port has may lie behind any port's router.
    const auto has_prefix = [&](const Endpoint& endpoint) {
        return endpoint.active && endpoint.gid.prefix == destination.prefix;
    };
    const std::vector<Endpoint>& endpoints = parts_.endpoints.all();
    const bool prefix_decides =
        destination.prefix != Gid::link_local_prefix && std::ranges::any_of(endpoints, has_prefix);

    std::set<PortId> seen{usual.endpoint->id.port};
    for (const Endpoint& endpoint : endpoints) {
        if (!endpoint.active || (prefix_decides && !has_prefix(endpoint)) ||
            !seen.insert(endpoint.id.port).second)
            continue;
        if (Start start = at_endpoint(request_.destination, endpoint.id.port); start.endpoint) {
            start.number = static_cast<unsigned>(starts.size());
            starts.push_back(start);
        }
    }

    // Otherwise every lookup of a path that a later port has cached would ask the earlier SAs
    // again.
    const auto cache_of = [&](const Start& start) -> const PathCache& {
        return parts_.ports.at(start.endpoint->id.port).paths().cache();
    };
    if (cache_of(usual).has_had_no_path(destination, usual.endpoint->pkey))
        std::stable_partition(starts.begin(), starts.end(), [&](const Start& start) {
            return cache_of(start).has_path_to(destination);
        });
    return starts;
}

} // namespace ibr
