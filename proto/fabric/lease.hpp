// SPDX-License-Identifier: MIT
// A lease is the publisher's signed word that the SA agreed with a fabric map at a certain time.
#pragma once

#include "path.hpp"

#include <array>
#include <chrono>
#include <vector>

namespace ibr::fabric {

using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

// The SHA-256 of a map's file, which is also its name.
using Hash = std::array<uint8_t, 32>;
using PublicKey = std::array<uint8_t, 32>;

// Both ends are included.
struct Range {
    uint64_t first = 0;
    uint64_t last = 0;

    auto operator<=>(const Range&) const = default;
};

// The values that a QoS rule names. Only the SA can answer a query that has one of them.
struct NamedByQos {
    static constexpr size_t max_ranges = 64; // in each list

    std::vector<Range> service_ids;
    std::vector<Range> qos_classes;

    [[nodiscard]] bool covers(const PathQuery& query) const;
    // Sorts the ranges and joins those that touch. If too many are left, it joins the nearest,
    // which only sends more queries to the SA.
    void normalise();

    bool operator==(const NamedByQos&) const = default;
};

// A port that has come, gone or changed since the map was made.
struct ChangedPort {
    Guid guid{};
    Lid lid{};               // its base LID now, or zero if it has gone
    uint64_t generation = 0; // of its latest change
    // It is as the map says again. It stays listed for one duration of the lease, for the nodes
    // that have cached a path to it meanwhile.
    bool has_changed_back = false;

    auto operator<=>(const ChangedPort&) const = default;
};

struct Lease {
    static constexpr size_t max_changed_ports = 128;
    static constexpr std::chrono::seconds min_duration{1};
    static constexpr std::chrono::minutes max_duration{10};

    uint64_t subnet_prefix = 0;
    Guid sm_guid{};
    Lid sm_lid{};
    bool has_qos = false;

    uint64_t generation = 0;        // rises with every change
    uint64_t policy_generation = 0; // of the latest change that may have touched every path
    WallTime changed_at{};          // nothing has changed since then
    WallTime agreed_at{};
    std::chrono::milliseconds duration{}; // from agreed_at

    Hash map{};
    std::string withheld; // why the map must not be used for paths; empty if it may be
    NamedByQos named;
    std::vector<ChangedPort> changed_ports; // sorted

    [[nodiscard]] const ChangedPort* find(Guid port) const;
    // Whether the map's paths to and from this port must not be used.
    [[nodiscard]] bool outdates(Guid port) const;

    bool operator==(const Lease&) const = default;
};

std::string to_hex(const std::array<uint8_t, 32>& bytes);
std::optional<std::array<uint8_t, 32>> parse_hex(std::string_view text);

// A public key is written as "ed25519:" and 64 hexadecimal digits.
std::string public_key_text(const PublicKey& key);
std::optional<PublicKey> parse_public_key(std::string_view text);

} // namespace ibr::fabric
