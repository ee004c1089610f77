// SPDX-License-Identifier: MIT
#include "model_publisher.hpp"

namespace ibr::scenario {
namespace {

constexpr size_t ports_per_leaf = 8;

std::shared_ptr<const fabric::MapView> view_of(const Subnet& subnet, Guid own_port)
{
    const auto map = std::make_shared<fabric::Map>();
    fabric::Directory& directory = map->directory;
    directory.subnet_prefix = Gid::link_local_prefix;
    directory.leaf_count = static_cast<fabric::Leaf>(subnet.nodes.size() / ports_per_leaf + 1);
    for (size_t i = 0; i < subnet.nodes.size(); ++i) {
        const Subnet::Node& node = subnet.nodes[i];
        if (!node.present)
            continue;
        std::set pkeys{i == 0 ? subnet.first_pkey : default_pkey};
        if (node.in_storage)
            pkeys.insert(node.is_full_member ? storage_pkey : Pkey{storage_pkey.partition()});
        directory.ports.push_back({.guid = i == 0 ? own_port : gid_of(i).guid,
                                   .lid = node.lid,
                                   .lmc = subnet.lmc,
                                   .link = node.mtu,
                                   .leaf = static_cast<fabric::Leaf>(i / ports_per_leaf),
                                   .pkey_set = static_cast<uint16_t>(directory.pkey_sets.size())});
        directory.pkey_sets.emplace_back(pkeys.begin(), pkeys.end());
    }
    std::ranges::sort(directory.ports, {}, &fabric::MapPort::guid);
    directory.index_lids();
    map->routes.assign(directory.leaf_count * directory.lid_count(),
                       static_cast<uint8_t>(fabric::RouteKind::between_leaves));

    const fabric::MapPort& us = *directory.find(own_port);
    for (const Pkey pkey : directory.pkeys_of(us))
        for (const fabric::MapPort& peer : directory.ports)
            if (const auto path = subnet.path({{.dlid = peer.lid, .pkey = pkey}}))
                directory.answers[{pkey.partition(), directory.class_of(us, pkey).value(),
                                   directory.class_of(peer, pkey).value(),
                                   route_kind(us, peer, map->row(us.leaf), peer.lid)}] = {
                    path->sl, path->mtu, path->rate, path->lifetime};
    return std::make_shared<const fabric::MapView>(map, us);
}

fabric::NamedByQos named_by(const Subnet& subnet)
{
    fabric::NamedByQos named;
    if (!subnet.qos)
        return named;
    for (const auto& [service, sl] : subnet.sl_by_service)
        named.service_ids.push_back({service, service});
    for (const auto& [qos_class, sl] : subnet.sl_by_class)
        named.qos_classes.push_back({qos_class, qos_class});
    return named;
}

} // namespace

void ModelPublisher::start_generation()
{
    ++lease_.generation;
    lease_.changed_at = lease_.agreed_at;
}

void ModelPublisher::list_changed_ports(const Subnet& subnet)
{
    for (size_t i = 1; i < subnet.nodes.size(); ++i) {
        const Subnet::Node& node = subnet.nodes[i];
        if (node == previous_.value().nodes[i])
            continue;
        start_generation();
        const Guid guid = gid_of(i).guid;
        std::erase_if(lease_.changed_ports, [&](const auto& port) { return port.guid == guid; });
        lease_.changed_ports.push_back({guid, node.present ? node.lid : Lid{}, lease_.generation,
                                        node == mapped_.value().nodes[i]});
    }
    std::sort(lease_.changed_ports.begin(), lease_.changed_ports.end());
}

LeasedMap ModelPublisher::survey(const Subnet& subnet, Time now)
{
    lease_.agreed_at = fabric::WallTime{
        std::chrono::floor<std::chrono::milliseconds>(now.time_since_epoch() + clock_error)};
    const auto in_every_path = [](const Subnet& one) {
        return std::tie(one.nodes[0], one.default_sl, one.lifetime);
    };
    const auto policy = [](const Subnet& one) {
        return std::tie(one.qos, one.sl_by_service, one.sl_by_class);
    };
    if (!mapped_ || in_every_path(subnet) != in_every_path(*mapped_)) {
        mapped_ = previous_ = subnet;
        view_ = view_of(subnet, own_port_);
        ++lease_.map[0];
        lease_.changed_ports.clear();
        start_generation();
        lease_.policy_generation = lease_.generation;
    } else if (policy(subnet) != policy(previous_.value())) {
        start_generation();
        lease_.policy_generation = lease_.generation;
    }
    list_changed_ports(subnet);
    previous_ = subnet;

    lease_.subnet_prefix = Gid::link_local_prefix;
    lease_.sm_guid = Guid{raw(subnet.sm_lid)};
    lease_.sm_lid = subnet.sm_lid;
    lease_.has_qos = subnet.qos;
    lease_.named = named_by(subnet);
    lease_.duration = duration;
    lease_.withheld = withheld;
    return {std::make_shared<const fabric::Lease>(lease_), view_};
}

} // namespace ibr::scenario
