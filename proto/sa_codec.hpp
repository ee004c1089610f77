// SPDX-License-Identifier: MIT
// The queries that we send to the subnet administrator (SA), and its replies and Reports.
#pragma once

#include "bytes.hpp"
#include "path.hpp"

#include <array>
#include <variant>

namespace ibr::sa {

inline constexpr size_t mad_size = 256;
using Mad = std::array<uint8_t, mad_size>;

// The kernel owns the upper half of a MAD's transaction ID.
enum class Tid : uint32_t {};

enum class Trap : uint16_t { gid_in_service = 64, gid_out_of_service = 65 };

struct GetPath {
    PathQuery query;
    bool operator==(const GetPath&) const = default;
};

// A bulk query, which is a GetTable for one path to every port. It names no destination.
struct GetBulkPaths {
    PathQuery query;
    bool operator==(const GetBulkPaths&) const = default;
};

struct GetClassPortInfo {
    bool operator==(const GetClassPortInfo&) const = default;
};

struct GetLink {
    Lid from{};
    bool operator==(const GetLink&) const = default;
};

struct GetSwitchInfo {
    Lid lid{};
    bool operator==(const GetSwitchInfo&) const = default;
};

struct Subscribe {
    Trap trap{};
    bool subscribe = true;
    bool operator==(const Subscribe&) const = default;
};

// Joins a multicast group. The SA creates the group if it does not exist.
struct Join {
    Gid mgid;
    Gid port;
    Pkey pkey;
    uint8_t mtu = 0;
    uint8_t rate = 0;
    bool operator==(const Join&) const = default;
};

// On the wire this is a GetPath. It may start at another node, so its answer must not be cached.
struct GetThirdPartyPath {
    PathQuery query;
    bool operator==(const GetThirdPartyPath&) const = default;
};

using Query = std::variant<GetPath, GetBulkPaths, GetClassPortInfo, GetLink, GetSwitchInfo,
                           Subscribe, Join, GetThirdPartyPath>;

// The names of the queries in logs and metrics, in the order of Query::index().
inline constexpr std::array<std::string_view, std::variant_size_v<Query>> query_names = {
    "path",      "path_table", "class_port_info", "link", "switch_info",
    "subscribe", "join",       "third_party_path"};

enum class Status : uint8_t {
    success,
    no_record, // the SA knows that there is no such thing
    busy,
    refused, // any other error, or a reply that makes no sense
};

struct ClassPortInfo {
    bool supports_qos = false;
};

struct Link {
    Lid to{};
};

struct SwitchInfo {
    Lid highest_lid{};
};

// A group that we have joined, described by the path to it.
struct Group {
    Path path;
};

struct Reply {
    Tid tid{};
    Status status = Status::success;
    std::variant<std::monostate, std::vector<Path>, ClassPortInfo, Link, SwitchInfo, Group> body;
};

struct Report {
    std::optional<Gid> changed_port; // nothing for a trap that is not about a port
    Mad acknowledgement{};
};

// A GetTable for any kind of record, as the fabric map's publisher needs. The components say which
// fields of the pattern the records must match. Only some kinds need the SA's key.
struct GetRecords {
    uint16_t attribute = 0;
    uint64_t components = 0;
    std::array<uint8_t, 8> pattern{};
    uint64_t key = 0;
};

Mad encode(const Query& query, Tid tid);
Mad encode(const GetRecords& query, Tid tid);

// The records of a GetTable's reply, if they have at least this size.
std::vector<ByteView> records_in(ByteView mad, size_t size);

// Takes one MAD or a reassembled bulk reply. Returns monostate if it is neither a reply nor a
// Report.
std::variant<std::monostate, Reply, Report> decode(ByteView mad);

} // namespace ibr::sa
