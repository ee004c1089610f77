// SPDX-License-Identifier: MIT
// The fabric map, which describes every path between the end ports of a subnet.
//
// A path's MTU and rate are the least along its route, and its SL and lifetime come from the
// partition and the QoS policy. So paths fall into a few groups, by the links at their two ends and
// the kinds of link between. The map says which group each pair of ports is in, and holds the SA's
// own answer for one pair of each group.
#pragma once

#include "bytes.hpp"
#include "path.hpp"

#include <map>
#include <memory>

namespace ibr::fabric {

// A leaf is a switch that end ports are cabled to. Two ports that are cabled to each other count as
// a leaf too.
using Leaf = uint16_t;
inline constexpr Leaf no_leaf = UINT16_MAX;

// Routes of one kind cross the same kinds of link between switches. The publisher numbers them from
// between_leaves up.
enum class RouteKind : uint8_t { none, loopback, within_leaf, between_leaves };

struct MapPort {
    Guid guid{};
    Lid lid{};
    uint8_t lmc = 0;
    uint8_t link = 0;      // equal for ports whose links are alike
    Leaf leaf = no_leaf;   // a switch's own port has none, and so has no paths in the map
    uint16_t pkey_set = 0; // an index into Directory::pkey_sets

    [[nodiscard]] unsigned lid_count() const { return 1U << lmc; }
    [[nodiscard]] bool owns(Lid other) const
    {
        return other >= lid && raw(other) < raw(lid) + lid_count();
    }
    bool operator==(const MapPort&) const = default;
};

// One end of a path, as far as it matters to the path.
struct PortClass {
    uint8_t link = 0;
    bool is_full_member = false;

    auto operator<=>(const PortClass&) const = default;
};

struct PathGroup {
    uint16_t partition = 0;
    PortClass source;
    PortClass destination;
    RouteKind route{};

    auto operator<=>(const PathGroup&) const = default;
};

// What the paths of one group share. The fields are those of a path record.
struct GroupAnswer {
    uint8_t sl = 0;
    uint8_t mtu = 0;
    uint8_t rate = 0;
    uint8_t lifetime = 0;

    bool operator==(const GroupAnswer&) const = default;
};

// All of a map but its routes. A map without paths has only the ports and their P_Keys.
struct Directory {
    uint64_t subnet_prefix = 0;
    std::vector<MapPort> ports;               // sorted by GUID; no two share a LID
    std::vector<std::vector<Pkey>> pkey_sets; // each is sorted
    std::map<PathGroup, GroupAnswer> answers;
    Leaf leaf_count = 0;

    // Call once `ports` is complete. Returns false if a LID is not unicast, or belongs to two
    // ports.
    bool index_lids();
    // One more than the highest LID.
    [[nodiscard]] size_t lid_count() const { return port_at_lid_.size(); }

    [[nodiscard]] const MapPort* find(Guid guid) const;
    [[nodiscard]] const MapPort* find(Lid lid) const;
    [[nodiscard]] const std::vector<Pkey>& pkeys_of(const MapPort& port) const
    {
        return pkey_sets.at(port.pkey_set);
    }
    // Returns nothing if the port is not in the partition.
    [[nodiscard]] std::optional<PortClass> class_of(const MapPort& port, Pkey partition) const;

    bool operator==(const Directory&) const = default;

private:
    static constexpr uint16_t no_port = UINT16_MAX;
    std::vector<uint16_t> port_at_lid_;
};

// The routes from one leaf, as one RouteKind for each LID. For the leaf's own ports, it matters
// only whether that is RouteKind::none.
using RouteRow = ByteView;

inline RouteKind route_kind(const MapPort& source, const MapPort& destination, RouteRow row,
                            Lid dlid)
{
    if (source.guid == destination.guid)
        return RouteKind::loopback;
    const RouteKind kind{row[raw(dlid)]};
    return kind != RouteKind::none && source.leaf == destination.leaf ? RouteKind::within_leaf
                                                                      : kind;
}

struct Map {
    Directory directory;
    Bytes routes; // a RouteRow for each leaf

    [[nodiscard]] RouteRow row(Leaf leaf) const
    {
        return ByteView(routes).subspan(leaf * directory.lid_count(), directory.lid_count());
    }
};

// The part of a map that one source port needs. It grows with the number of ports, and not with its
// square.
class MapView {
public:
    // The source must be a port of this directory. Then call add_row() for each leaf.
    MapView(std::shared_ptr<const Directory> directory, const MapPort& source);
    MapView(const std::shared_ptr<const Map>& map, const MapPort& source);
    void add_row(Leaf leaf, RouteRow row);

    // The SA's answer to a query that names its two ends and a P_Key. It ignores the service ID and
    // the QoS class, which the caller must check against the lease. Returns nothing for any other
    // query, and if the map has no such path. Only the SA may say that there is none.
    [[nodiscard]] std::optional<Path> find(const PathQuery& query) const;

    [[nodiscard]] const Directory& directory() const { return *directory_; }
    [[nodiscard]] const MapPort& source() const { return source_; }

private:
    [[nodiscard]] const MapPort* destination_of(const PathQuery& query) const;

    std::shared_ptr<const Directory> directory_;
    MapPort source_;
    Bytes routes_out_;
    std::vector<bool> has_route_back_; // from each leaf, to each of the source's LIDs
};

// Whether the query names nothing but its ends, a P_Key, a service ID and a QoS class.
bool names_only_ends(const PathQuery& query);

// Whether the SA's answer to the query is the map's. For a query by LID, the SA may name any GUID
// of the port.
bool agrees(const PathQuery& query, const Path& from_map, const std::optional<Path>& from_sa);

} // namespace ibr::fabric
