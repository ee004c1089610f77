// SPDX-License-Identifier: MIT
// The types of field that the control protocol adds to JSON's own, and how each is written.
#pragma once

#include "control.hpp"
#include "control/json.hpp"
#include "log_level.hpp"

namespace ibr::control {

using json::Inline;
using json::Omittable;

// A string in JSON, because many readers keep only 53 bits of a number.
enum class ServiceId : uint64_t {};

// A P_Key that a user names. Unlike a P_Key in a reply, it must have a partition.
struct Partition {
    Pkey pkey;
};

// The ports that a command is limited to. The daemon reads a device alone as its port 1.
struct PortNames {
    std::vector<std::string> names;
};

// The destinations that a command is limited to. There is at least one, since none would mean all.
struct Destinations {
    std::vector<End> ends;
};

// An object with a count for each name, in a fixed order.
struct Counts {
    std::vector<std::pair<std::string, uint64_t>> by_name;
};

// A path record as people read it.
struct PathFields {
    Gid sgid;
    Gid dgid;
    Lid slid{};
    Lid dlid{};
    Pkey pkey;
    uint8_t sl = 0;
    unsigned mtu_bytes = 0;
    double rate_gbps = 0;
    uint8_t packet_lifetime = 0; // the exponent
    ServiceId service_id{};
    uint16_t qos_class = 0;
    uint8_t traffic_class = 0;
    uint32_t flow_label = 0;
    uint8_t hop_limit = 0;
    bool reversible = false;
    JSON_FIELDS(sgid, dgid, slid, dlid, pkey, sl, mtu_bytes, rate_gbps, packet_lifetime, service_id,
                qos_class, traffic_class, flow_label, hop_limit, reversible)
};

// The fields that a path query names, besides its source GID.
struct QueryFields {
    Omittable<Gid> dgid;
    Omittable<Lid> slid;
    Omittable<Lid> dlid;
    Omittable<Pkey> pkey;
    Omittable<uint8_t> sl;
    Omittable<unsigned> mtu_bytes;
    Omittable<double> rate_gbps;
    Omittable<uint8_t> packet_lifetime;
    Omittable<ServiceId> service_id;
    Omittable<uint16_t> qos_class;
    Omittable<uint8_t> traffic_class;
    Omittable<uint32_t> flow_label;
    Omittable<uint8_t> hop_limit;
    Omittable<bool> reversible;
    JSON_FIELDS(dgid, slid, dlid, pkey, sl, mtu_bytes, rate_gbps, packet_lifetime, service_id,
                qos_class, traffic_class, flow_label, hop_limit, reversible)
};

PathFields path_fields(const Path& path);
QueryFields query_fields(const PathQuery& query);

// The JSON names of the fields that make two records different routes. Selectors and the service ID
// are not compared, because they only echo the query.
std::vector<std::string> differences(const Path& one, const Path& other);

std::optional<ServiceId> parse_service_id(std::string_view text);
std::optional<Partition> parse_partition(std::string_view text);

} // namespace ibr::control

namespace ibr::json {

void encode(Writer& out, const Gid& gid);
void encode(Writer& out, Guid guid);
void encode(Writer& out, Lid lid);
void encode(Writer& out, Pkey pkey);
void encode(Writer& out, LogLevel level);
void encode(Writer& out, const control::End& end);
void encode(Writer& out, control::ServiceId id);
void encode(Writer& out, control::Partition partition);
void encode(Writer& out, const control::PortNames& ports);
void encode(Writer& out, const control::Destinations& destinations);
void encode(Writer& out, const control::Counts& counts);

void decode(const Value& in, Gid& gid);
void decode(const Value& in, Lid& lid);
void decode(const Value& in, Pkey& pkey);
void decode(const Value& in, LogLevel& level);
void decode(const Value& in, control::End& end);
void decode(const Value& in, control::ServiceId& id);
void decode(const Value& in, control::Partition& partition);
void decode(const Value& in, control::PortNames& ports);
void decode(const Value& in, control::Destinations& destinations);
void decode(const Value& in, control::Counts& counts);

} // namespace ibr::json
