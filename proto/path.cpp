// SPDX-License-Identifier: MIT
// Converts path records to and from the wire, and matches them against queries.
#include "path.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <endian.h>

namespace ibr {
namespace {

// Both are indexed by code. The rates are nominal: FDR's 4 x 14.0625 Gb/s is 56.
constexpr std::array<unsigned, 6> mtus = {0, 256, 512, 1024, 2048, 4096};
constexpr std::array<unsigned, 25> rates = {
    0,       0,       2'500,  10'000,  30'000,  5'000,   20'000,    40'000,  60'000,
    80'000,  120'000, 14'000, 56'000,  112'000, 168'000, 25'000,    100'000, 200'000,
    300'000, 28'000,  50'000, 400'000, 600'000, 800'000, 1'200'000,
};

template <size_t Size>
unsigned value_in(const std::array<unsigned, Size>& values, uint8_t field)
{
    return code_of(field) < Size ? values[code_of(field)] : 0;
}

template <size_t Size>
uint8_t code_in(const std::array<unsigned, Size>& values, unsigned value)
{
    const auto* found = std::find(values.begin(), values.end(), value);
    return found == values.end() ? 0 : static_cast<uint8_t>(found - values.begin());
}

} // namespace

unsigned mtu_bytes(uint8_t field)
{
    return value_in(mtus, field);
}

uint8_t mtu_code(unsigned bytes)
{
    return code_in(mtus, bytes);
}

unsigned rate_mbps(uint8_t field)
{
    return value_in(rates, field);
}

uint8_t rate_code(unsigned mbps)
{
    return code_in(rates, mbps);
}

Path Path::from_wire(const ibv_path_record& record)
{
    const uint32_t flow_and_hops = be32toh(record.flowlabel_hoplimit);
    const uint16_t qos_and_sl = be16toh(record.qosclass_sl);
    return {
        .dgid = Gid::load(&record.dgid),
        .sgid = Gid::load(&record.sgid),
        .service_id = be64toh(record.service_id),
        .dlid = Lid{be16toh(record.dlid)},
        .slid = Lid{be16toh(record.slid)},
        .flow_label = flow_and_hops >> 8 & 0xfffff,
        .hop_limit = static_cast<uint8_t>(flow_and_hops),
        .traffic_class = record.tclass,
        .reversible = (record.reversible_numpath & IBV_PATH_RECORD_REVERSIBLE) != 0,
        .pkey = {be16toh(record.pkey)},
        .qos_class = static_cast<uint16_t>(qos_and_sl >> 4),
        .sl = static_cast<uint8_t>(qos_and_sl & 0xf),
        .mtu = record.mtu,
        .rate = record.rate,
        .lifetime = record.packetlifetime,
        .preference = record.preference,
    };
}

ibv_path_record Path::to_wire() const
{
    ibv_path_record record{
        .service_id = htobe64(service_id),
        .dlid = htobe16(raw(dlid)),
        .slid = htobe16(raw(slid)),
        .flowlabel_hoplimit = htobe32(flow_label << 8 | hop_limit),
        .tclass = traffic_class,
        .reversible_numpath = static_cast<uint8_t>(reversible ? IBV_PATH_RECORD_REVERSIBLE : 0),
        .pkey = htobe16(pkey.value),
        .qosclass_sl = htobe16(static_cast<uint16_t>(qos_class << 4 | sl)),
        .mtu = mtu,
        .rate = rate,
        .packetlifetime = lifetime,
        .preference = preference,
    };
    dgid.store(&record.dgid);
    sgid.store(&record.sgid);
    return record;
}

uint32_t Path::usage_flags() const
{
    return reversible ? IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL
                      : IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_OUTBOUND;
}

bool Path::is_routed() const
{
    if (hop_limit > 1 && (dgid.prefix != sgid.prefix || dgid.floating_lid() != 0))
        return true;
    const auto names_subnet = [](const Gid& gid) {
        return gid.prefix != 0 && gid.prefix != Gid::link_local_prefix && !gid.is_multicast();
    };
    return names_subnet(dgid) && sgid && dgid.subnet() != sgid.subnet();
}

bool PathQuery::is_plain() const
{
    const Lid only_destination = dgid ? Lid{} : dlid;
    return *this == PathQuery{{.dgid = dgid,
                               .sgid = sgid,
                               .dlid = only_destination,
                               .reversible = reversible,
                               .pkey = pkey}};
}

bool PathQuery::is_met_by(const Path& path) const
{
    const auto has = [](auto wanted, auto actual) {
        return wanted == decltype(wanted){} || wanted == actual;
    };
    return has(dgid.guid, path.dgid.guid) && has(sgid.guid, path.sgid.guid) &&
           has(dlid, path.dlid) && has(slid, path.slid) && has(flow_label, path.flow_label) &&
           has(hop_limit, path.hop_limit) && has(traffic_class, path.traffic_class) &&
           has(pkey.partition(), path.pkey.partition()) && has(sl, path.sl) && has(mtu, path.mtu) &&
           has(rate, path.rate) && has(lifetime, path.lifetime);
}

std::string to_string(const Path& path)
{
    return fmt::format("{} LID {} -> {} LID {}, P_Key {}, SL {}, MTU {}, {:g} Gb/s",
                       to_string(path.sgid), raw(path.slid), to_string(path.dgid), raw(path.dlid),
                       to_string(path.pkey), path.sl, mtu_bytes(path.mtu),
                       rate_mbps(path.rate) / 1000.0);
}

} // namespace ibr
