// SPDX-License-Identifier: MIT
// Asks the SA for the paths that a map claims to know.
#include "comparison.hpp"

#include <fmt/format.h>

namespace ibr::fabric {
namespace {

// Each row is also tried this often by LID, and with a service ID and a QoS class.
constexpr size_t variations_per_row = 8;

void note_outcome(const PathQuery& query, const Path& from_map, const std::optional<Path>& from_sa,
                  Tally& tally)
{
    ++tally.compared;
    if (!agrees(query, from_map, from_sa))
        tally.mismatches.push_back({query, from_map, from_sa});
}

std::optional<Path> path_under(const Lease& lease, const MapView& view, const PathQuery& query)
{
    const std::optional<Path> path = view.find(query);
    if (!path || lease.named.covers(query) || lease.outdates(path->sgid.guid) ||
        lease.outdates(path->dgid.guid))
        return std::nullopt;
    return path;
}

} // namespace

std::string to_string(const Mismatch& mismatch)
{
    const PathQuery& query = mismatch.query;
    return fmt::format("{}the map says {}, but the SA says {}",
                       query.has_qos_class ? fmt::format("for service ID {:#x} and QoS class {}, ",
                                                         query.service_id, query.qos_class)
                                           : "",
                       to_string(mismatch.from_map),
                       mismatch.from_sa ? to_string(*mismatch.from_sa)
                                        : "that there is no such path");
}

Comparison::Comparison(std::shared_ptr<const Map> map) : map_(std::move(map))
{
    for (const MapPort& port : map_->directory.ports)
        if (port.leaf != no_leaf)
            for (const Pkey pkey : map_->directory.pkeys_of(port))
                rows_.push_back({&port, pkey});
}

// OpenSM logs an error for each port that a bulk query fails to reach. So we send one only if we
// expect a path to every port, the switches included.
bool Comparison::reaches_every_port(const Row& row, const Lease& lease, size_t paths) const
{
    // The map does not know the partitions and routes of a port that has come or changed.
    if (std::ranges::any_of(lease.changed_ports, [](const ChangedPort& port) {
            return port.lid != Lid{} && !port.has_changed_back;
        }))
        return false;
    const Directory& directory = map_->directory;
    size_t end_ports = 0;
    for (const MapPort& port : directory.ports) {
        if (!directory.class_of(port, row.pkey))
            return false;
        end_ports += port.leaf != no_leaf && !lease.outdates(port.guid) ? 1 : 0;
    }
    return row.pkey.is_full_member() && paths == end_ports && !is_bulk_reply_incomplete_;
}

void Comparison::compare_in_bulk(SaReader& sa, const std::vector<Expected>& expected, Tally& tally)
{
    PathQuery to_all = expected.front().query;
    to_all.dgid = {};
    std::map<Guid, Path> from_sa;
    for (const Path& path : sa.row(to_all))
        from_sa.emplace(path.dgid.guid, path);
    is_bulk_reply_incomplete_ =
        std::ranges::any_of(map_->directory.ports, [&](const MapPort& port) {
            return port.leaf == no_leaf && !from_sa.contains(port.guid);
        });

    for (const auto& [query, path] : expected) {
        const auto found = from_sa.find(query.dgid.guid);
        note_outcome(query, path, found != from_sa.end() ? found->second : sa.path(query), tally);
    }
}

// Makes a query by one of the destination's LIDs, as a program on rdma_cm might send it.
PathQuery Comparison::with_random_extras(PathQuery query, const Lease& lease)
{
    constexpr uint64_t rdma_cm_tcp_services = 0x0106'0000;
    const MapPort& destination = *map_->directory.find(query.dgid.guid);
    query.dlid =
        Lid{static_cast<uint16_t>(raw(destination.lid) + random_() % destination.lid_count())};
    PathQuery with_qos = query;
    with_qos.service_id = rdma_cm_tcp_services + random_() % 0x1'0000;
    with_qos.qos_class = static_cast<uint16_t>(random_() % 2 == 0 ? 0 : random_() % 0x100);
    with_qos.has_qos_class = true;
    return lease.has_qos && !lease.named.covers(with_qos) ? with_qos : query;
}

Tally Comparison::compare(SaReader& sa, const Row& row, const Lease& lease,
                          size_t max_single_queries)
{
    const Directory& directory = map_->directory;
    const MapView view(map_, *row.source);
    std::vector<Expected> expected;
    for (const MapPort& port : directory.ports) {
        const PathQuery query{{.dgid = {directory.subnet_prefix, port.guid},
                               .sgid = {directory.subnet_prefix, row.source->guid},
                               .reversible = true,
                               .pkey = row.pkey}};
        if (const std::optional<Path> path = path_under(lease, view, query))
            expected.push_back({query, *path});
    }
    Tally tally;
    if (expected.empty())
        return tally;

    std::shuffle(expected.begin(), expected.end(), random_);
    const auto first = [&](size_t count) {
        return std::span(expected).first(std::min(count, expected.size()));
    };
    if (reaches_every_port(row, lease, expected.size()))
        compare_in_bulk(sa, expected, tally);
    else
        for (const auto& [query, path] : first(max_single_queries))
            note_outcome(query, path, sa.path(query), tally);

    for (const Expected& plain : first(variations_per_row)) {
        const PathQuery query = with_random_extras(plain.query, lease);
        if (const std::optional<Path> path = view.find(query))
            note_outcome(query, *path, sa.path(query), tally);
    }
    return tally;
}

Tally Comparison::compare(SaReader& sa, const PathQuery& query, const Lease& lease) const
{
    Tally tally;
    if (const MapPort* source = map_->directory.find(query.sgid.guid))
        if (const std::optional<Path> path = path_under(lease, MapView(map_, *source), query))
            note_outcome(query, *path, sa.path(query), tally);
    return tally;
}

} // namespace ibr::fabric
