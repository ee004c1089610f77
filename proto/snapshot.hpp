// SPDX-License-Identifier: MIT
// The cache as one run of the daemon hands it to the next. docs/protocol.md has the format.
#pragma once

#include "site.hpp"

#include "bytes.hpp"

#include <variant>

namespace ibr {

// Where an address or a path was learned. Snapshots hold these numbers, so add new ones at the end.
enum class Origin : uint8_t { own, hosts_file, neighbour, peer, overheard, sa, route_file, map };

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

    // A change in any of these fields invalidates the port's paths. So a port's part of the
    // snapshot is used only if they are all the same.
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

// The checksum is FNV-1a. It detects damage, but not a deliberate change.
uint64_t snapshot_checksum(ByteView bytes);

Bytes encode(const Snapshot& snapshot);

// Returns the snapshot, or a text that says what is wrong with the file.
std::variant<Snapshot, std::string> decode_snapshot(ByteView file);

} // namespace ibr
