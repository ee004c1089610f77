// SPDX-License-Identifier: MIT
// Finds ports and paths in a fabric map.
#include "fabric/map.hpp"

namespace ibr::fabric {

bool names_only_ends(const PathQuery& query)
{
    return query == PathQuery{{.dgid = query.dgid,
                               .sgid = query.sgid,
                               .service_id = query.service_id,
                               .dlid = query.dlid,
                               .slid = query.slid,
                               .reversible = query.reversible,
                               .pkey = query.pkey,
                               .qos_class = query.qos_class},
                              query.has_qos_class};
}

bool Directory::index_lids()
{
    port_at_lid_.clear();
    for (size_t index = 0; index < ports.size(); ++index) {
        const MapPort& port = ports[index];
        const size_t end = size_t{raw(port.lid)} + port.lid_count();
        if (port.lid == Lid{} || end > size_t{max_unicast_lid} + 1)
            return false;
        port_at_lid_.resize(std::max(end, port_at_lid_.size()), no_port);
        for (size_t lid = raw(port.lid); lid < end; ++lid) {
            if (port_at_lid_[lid] != no_port)
                return false;
            port_at_lid_[lid] = static_cast<uint16_t>(index);
        }
    }
    return true;
}

const MapPort* Directory::find(Guid guid) const
{
    const auto found = std::ranges::lower_bound(ports, guid, {}, &MapPort::guid);
    return found != ports.end() && found->guid == guid ? &*found : nullptr;
}

const MapPort* Directory::find(Lid lid) const
{
    if (raw(lid) >= port_at_lid_.size() || port_at_lid_[raw(lid)] == no_port)
        return nullptr;
    return &ports[port_at_lid_[raw(lid)]];
}

std::optional<PortClass> Directory::class_of(const MapPort& port, Pkey partition) const
{
    const auto has = [&](Pkey pkey) {
        return std::binary_search(pkeys_of(port).begin(), pkeys_of(port).end(), pkey);
    };
    const bool is_full_member = has(partition.as_full_member());
    if (!is_full_member && !has({partition.partition()}))
        return std::nullopt;
    return PortClass{port.link, is_full_member};
}

MapView::MapView(std::shared_ptr<const Directory> directory, const MapPort& source)
    : directory_(std::move(directory)), source_(source),
      has_route_back_(size_t{directory_->leaf_count} * source.lid_count())
{
}

MapView::MapView(const std::shared_ptr<const Map>& map, const MapPort& source)
    : MapView(std::shared_ptr<const Directory>(map, &map->directory), source)
{
    for (Leaf leaf = 0; leaf < directory_->leaf_count; ++leaf)
        add_row(leaf, map->row(leaf));
}

void MapView::add_row(Leaf leaf, RouteRow row)
{
    if (leaf == source_.leaf)
        routes_out_.assign(row.begin(), row.end());
    for (unsigned offset = 0; offset < source_.lid_count(); ++offset)
        has_route_back_[leaf * source_.lid_count() + offset] =
            RouteKind{row[raw(source_.lid) + offset]} != RouteKind::none;
}

const MapPort* MapView::destination_of(const PathQuery& query) const
{
    if (!query.dgid)
        return directory_->find(query.dlid);
    if (query.dgid.prefix != directory_->subnet_prefix &&
        query.dgid.prefix != Gid::link_local_prefix)
        return nullptr;
    const MapPort* port = directory_->find(query.dgid.guid);
    return port && (query.dlid == Lid{} || port->owns(query.dlid)) ? port : nullptr;
}

std::optional<Path> MapView::find(const PathQuery& query) const
{
    const Gid sgid{directory_->subnet_prefix, source_.guid};
    const Lid slid = query.slid == Lid{} ? source_.lid : query.slid;
    if (routes_out_.empty() || !query.pkey || query.sgid != sgid || !source_.owns(slid) ||
        !names_only_ends(query))
        return std::nullopt;
    const MapPort* destination = destination_of(query);
    if (!destination || destination->leaf == no_leaf)
        return std::nullopt;

    // The map's paths are reversible, so each needs the route back too.
    const Lid dlid = query.dlid == Lid{} ? destination->lid : query.dlid;
    const auto from = directory_->class_of(source_, query.pkey);
    const auto to = directory_->class_of(*destination, query.pkey);
    if (!from || !to ||
        !has_route_back_[destination->leaf * source_.lid_count() + raw(slid) - raw(source_.lid)])
        return std::nullopt;
    const auto answer = directory_->answers.find(
        {query.pkey.partition(), *from, *to, route_kind(source_, *destination, routes_out_, dlid)});
    if (answer == directory_->answers.end())
        return std::nullopt;
    return Path{.dgid = {directory_->subnet_prefix, destination->guid},
                .sgid = sgid,
                .dlid = dlid,
                .slid = slid,
                .reversible = true,
                .pkey = query.pkey,
                .sl = answer->second.sl,
                .mtu = answer->second.mtu,
                .rate = answer->second.rate,
                .lifetime = answer->second.lifetime};
}

bool agrees(const PathQuery& query, const Path& from_map, const std::optional<Path>& from_sa)
{
    if (!from_sa)
        return false;
    Path expected = from_map;
    if (!query.dgid)
        expected.dgid.guid = from_sa->dgid.guid;
    return expected == *from_sa;
}

} // namespace ibr::fabric
