// SPDX-License-Identifier: MIT
// The cache as it is handed from one run of the daemon to the next. docs/protocol.md has the
// format.
#pragma once

#include "site.hpp"

#include "bytes.hpp"

#include <variant>

namespace ibr {

// Who said so. Snapshots hold these numbers, so new ones go at the end.
enum class Origin : uint8_t { own, hosts_file, neighbour, peer, overheard, sa, route_file };

std::string_view to_string(Origin origin);

struct Snapshot {
    // Times are CLOCK_MONOTONIC, which means something only within one boot.
    struct CachedPath {
        PathQuery query;
        Path path;
        Origin origin = Origin::sa;
        Duration learned{};
        bool operator==(const CachedPath&) const = default;
    };

    struct PeerAddress {
        Pkey pkey;
        Address address;
        Gid gid;
        Duration learned{};
        bool operator==(const PeerAddress&) const = default;
    };

    // Everything whose change would have emptied the port's cache.
    struct Identity {
        std::vector<Gid> gids;
        std::vector<Pkey> pkeys;
        Lid lid{};
        Lid sm_lid{};
        uint8_t lmc = 0;
        uint8_t rate = 0;
        bool operator==(const Identity&) const = default;
    };

    struct Port {
        Identity identity;
        std::vector<CachedPath> paths;
        std::vector<PeerAddress> addresses;
        bool operator==(const Port&) const = default;
    };

    std::string boot_id;
    std::vector<Port> ports;

    bool operator==(const Snapshot&) const = default;
};

// FNV-1a: it guards against damage, not against whoever may write the file.
uint64_t snapshot_checksum(ByteView bytes);

Bytes encode(const Snapshot& snapshot);

// The snapshot, or what is wrong with the file.
std::variant<Snapshot, std::string> decode_snapshot(ByteView file);

} // namespace ibr
