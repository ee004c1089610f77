// SPDX-License-Identifier: MIT
// A site's settings and data files, as plain values. config/ builds them, and the core reads them.
// config/ibresolved.yaml explains each setting.
#pragma once

#include "address.hpp"
#include "path.hpp"

#include <chrono>
#include <vector>

namespace ibr {

using Duration = std::chrono::nanoseconds;

struct PathPolicy {
    enum class ServiceId : uint8_t { automatic, always, never };
    enum class Source : uint8_t { sa, multicast };
    enum class Loopback : uint8_t { local, sa };

    Duration max_age = std::chrono::minutes(10);
    Duration failure_age = std::chrono::seconds(5);
    Duration serve_stale = std::chrono::minutes(5);
    size_t capacity = 131'072;
    ServiceId service_id = ServiceId::automatic;
    Source source = Source::sa;
    Loopback loopback = Loopback::local;

    bool operator==(const PathPolicy&) const = default;
};

struct AddressPolicy {
    Duration max_age = std::chrono::minutes(10);
    Duration failure_age = std::chrono::seconds(5);
    bool neighbours = true;
    bool system_resolver = true;

    bool operator==(const AddressPolicy&) const = default;
};

struct SaPolicy {
    Duration timeout = std::chrono::seconds(2);
    unsigned retries = 2;
    unsigned max_window = 64;
    bool notices = false;
    bool bulk = true;

    bool operator==(const SaPolicy&) const = default;
};

struct MulticastPolicy {
    bool enabled = true;
    unsigned min_mtu = 2048;
    unsigned min_rate_mbps = 10'000;

    bool operator==(const MulticastPolicy&) const = default;
};

struct LibrdmacmPolicy {
    bool strict = true; // if false, librdmacm is treated like any other ACM client
    Duration route_wait = std::chrono::milliseconds(20);
    Duration addrinfo_wait = std::chrono::milliseconds(500);

    bool operator==(const LibrdmacmPolicy&) const = default;
};

struct Policy {
    Duration request_timeout = std::chrono::seconds(4);
    LibrdmacmPolicy librdmacm;
    PathPolicy paths;
    AddressPolicy addresses;
    SaPolicy sa;
    MulticastPolicy multicast;

    bool operator==(const Policy&) const = default;
};

// Addresses that an administrator gave to an endpoint.
struct EndpointSetting {
    std::string device; // if empty, the first device that has this port
    uint8_t port = 1;
    Pkey pkey; // if zero, the first in the port's P_Key table
    std::vector<Address> addresses;

    bool operator==(const EndpointSetting&) const = default;
};

// One line of a hosts file.
struct Host {
    Address address;
    Gid gid;
    Pkey pkey; // if zero, the line holds in every partition

    bool operator==(const Host&) const = default;
};

// One port's part of OpenSM's route dump.
struct RouteSeed {
    struct Row {
        Guid guid{};
        Lid lid{};
        uint8_t sl = 0;
        uint8_t mtu = 0; // the MTU and the rate are path record codes, without selectors
        uint8_t rate = 0;

        bool operator==(const Row&) const = default;
    };

    Guid port{};
    Lid lid{}; // the port's base LID when the dump was made
    std::vector<Row> rows;

    bool operator==(const RouteSeed&) const = default;
};

} // namespace ibr
