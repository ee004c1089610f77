// SPDX-License-Identifier: MIT
// Goes through each partition's pairs, by leaf and not by source port.
#include "witnesses.hpp"

#include <bitset>
#include <set>

namespace ibr::fabric {
namespace {

struct Member {
    const MapPort* port;
    PortClass port_class;
    size_t class_number;
};

// Fills in the numbers, and returns how many there are.
size_t number_classes(std::vector<Member>& members)
{
    std::map<PortClass, size_t> numbers;
    for (Member& member : members)
        member.class_number = numbers.try_emplace(member.port_class, numbers.size()).first->second;
    return numbers.size();
}

std::map<uint16_t, std::vector<Member>> members_by_partition(const Directory& directory)
{
    std::map<uint16_t, std::vector<Member>> members;
    for (const MapPort& port : directory.ports) {
        if (port.leaf == no_leaf)
            continue;
        for (const Pkey pkey : directory.pkeys_of(port)) {
            // A port may be both a full and a limited member.
            const PortClass port_class = directory.class_of(port, pkey).value();
            if (port_class.is_full_member == pkey.is_full_member())
                members[pkey.partition()].push_back({&port, port_class});
        }
    }
    return members;
}

// It names both LIDs. Otherwise the SA could turn to another pair of them.
PathQuery witness_query(const Map& map, uint16_t partition, const Member& source,
                        const MapPort& destination, Lid dlid)
{
    const uint64_t prefix = map.directory.subnet_prefix;
    const Pkey pkey{partition};
    return {{.dgid = {prefix, destination.guid},
             .sgid = {prefix, source.port->guid},
             .dlid = dlid,
             .slid = source.port->lid,
             .reversible = true,
             .pkey = source.port_class.is_full_member ? pkey.as_full_member() : pkey}};
}

void add_witnesses(const Map& map, uint16_t partition, std::vector<Member>& members,
                   std::map<PathGroup, PathQuery>& witnesses)
{
    const size_t class_count = number_classes(members);
    std::vector<std::bitset<256>> routes_seen(class_count * class_count);
    std::set<std::pair<Leaf, size_t>> sources_seen;
    for (const Member& from : members) {
        if (!sources_seen.emplace(from.port->leaf, from.class_number).second)
            continue;
        const RouteRow row = map.row(from.port->leaf);
        for (const Member& to : members) {
            if (!from.port_class.is_full_member && !to.port_class.is_full_member)
                continue;
            std::bitset<256>& seen = routes_seen[from.class_number * class_count + to.class_number];
            for (unsigned offset = 0; offset < to.port->lid_count(); ++offset) {
                const Lid dlid{static_cast<uint16_t>(raw(to.port->lid) + offset)};
                const RouteKind route = route_kind(*from.port, *to.port, row, dlid);
                if (seen[static_cast<size_t>(route)] || route == RouteKind::none ||
                    RouteKind{map.row(to.port->leaf)[raw(from.port->lid)]} == RouteKind::none)
                    continue;
                if (witnesses.size() == max_witnesses)
                    return;
                seen.set(static_cast<size_t>(route));
                witnesses.emplace(PathGroup{partition, from.port_class, to.port_class, route},
                                  witness_query(map, partition, from, *to.port, dlid));
            }
        }
    }
}

} // namespace

std::map<PathGroup, PathQuery> choose_witnesses(const Map& map)
{
    std::map<PathGroup, PathQuery> witnesses;
    for (auto& [partition, members] : members_by_partition(map.directory))
        add_witnesses(map, partition, members, witnesses);
    return witnesses;
}

std::optional<GroupAnswer> answer_from(const PathQuery& witness, const Path& path)
{
    Path expected = static_cast<const Path&>(witness);
    expected.sl = path.sl;
    expected.mtu = path.mtu;
    expected.rate = path.rate;
    expected.lifetime = path.lifetime;
    if (path != expected || mtu_bytes(path.mtu) == 0)
        return std::nullopt;
    return GroupAnswer{path.sl, path.mtu, path.rate, path.lifetime};
}

} // namespace ibr::fabric
