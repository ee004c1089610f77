// SPDX-License-Identifier: MIT
// Encodes SA queries as MADs, and decodes the SA's MADs.
#include "sa_codec.hpp"

#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>

#include <bit>
#include <cstddef>

namespace ibr::sa {
namespace {

constexpr size_t data_offset = offsetof(umad_sa_packet, data);
static_assert(sizeof(umad_sa_packet) == mad_size);

// These layouts are from the InfiniBand specification. rdma-core's installed headers lack them.
enum PathComponent : uint64_t {
    path_service_id = 3U << 0,
    path_dgid = 1U << 2,
    path_sgid = 1U << 3,
    path_dlid = 1U << 4,
    path_slid = 1U << 5,
    path_flow_label = 1U << 8,
    path_hop_limit = 1U << 9,
    path_traffic_class = 1U << 10,
    path_reversible = 1U << 11,
    path_count = 1U << 12,
    path_pkey = 1U << 13,
    path_qos_class = 1U << 14,
    path_sl = 1U << 15,
    path_mtu = 3U << 16, // each of these three is a selector and a value
    path_rate = 3U << 18,
    path_lifetime = 3U << 20,
};
constexpr uint64_t first_component = 1;

struct LinkRecord {
    __be16 from_lid;
    uint8_t from_port;
    uint8_t to_port;
    __be16 to_lid;
};

struct SwitchInfoRecord {
    __be16 lid;
    __be16 reserved;
    __be16 table_capacities[3];
    __be16 linear_fdb_top;
};

struct InformInfo {
    uint8_t gid[16];
    __be16 lid_range_begin;
    __be16 lid_range_end;
    __be16 reserved;
    uint8_t is_generic;
    uint8_t subscribe;
    __be16 type;
    __be16 trap;
    __be32 qpn_and_response_time;
    __be32 producer_type;
};

struct Notice {
    uint8_t generic_and_type;
    uint8_t producer_type[3];
    __be16 trap;
    __be16 issuer_lid;
    __be16 toggle_and_count;
    uint8_t reserved[6];
    uint8_t gid[16]; // for traps 64 to 67
};

template <typename Record>
umad_sa_packet packet_of(uint8_t method, uint16_t attribute, uint64_t components,
                         const Record& record)
{
    umad_sa_packet packet{
        .mad_hdr = {.base_version = UMAD_BASE_VERSION,
                    .mgmt_class = UMAD_CLASS_SUBN_ADM,
                    .class_version = UMAD_SA_CLASS_VERSION,
                    .method = method,
                    .attr_id = htobe16(attribute)},
        .comp_mask = htobe64(components),
    };
    static_assert(sizeof(record) <= sizeof(packet.data));
    std::memcpy(packet.data, &record, sizeof(record));
    return packet;
}

umad_sa_packet path_packet(uint8_t method, const PathQuery& query)
{
    uint64_t components = path_count;
    const auto name_if_set = [&](auto value, PathComponent component) {
        if (value != decltype(value){})
            components |= component;
    };
    name_if_set(query.service_id, path_service_id);
    name_if_set(query.dgid, path_dgid);
    name_if_set(query.sgid, path_sgid);
    name_if_set(query.dlid, path_dlid);
    name_if_set(query.slid, path_slid);
    name_if_set(query.flow_label, path_flow_label);
    name_if_set(query.hop_limit, path_hop_limit);
    name_if_set(query.traffic_class, path_traffic_class);
    name_if_set(query.reversible, path_reversible);
    name_if_set(query.pkey, path_pkey);
    name_if_set(query.has_qos_class, path_qos_class);
    name_if_set(query.sl, path_sl);
    name_if_set(query.mtu, path_mtu);
    name_if_set(query.rate, path_rate);
    name_if_set(query.lifetime, path_lifetime);

    ibv_path_record record = query.to_wire();
    record.reversible_numpath |= 1;
    return packet_of(method, UMAD_SA_ATTR_PATH_REC, components, record);
}

umad_sa_packet subscribe_packet(const Subscribe& request)
{
    constexpr uint32_t qp1 = 1;
    constexpr uint32_t response_time = 18; // 4.096 us * 2^18, about a second
    constexpr uint32_t class_manager = 4;
    const InformInfo info{
        .lid_range_begin = 0xffff, // any issuer
        .is_generic = 1,
        .subscribe = static_cast<uint8_t>(request.subscribe),
        .type = 0xffff,
        .trap = htobe16(static_cast<uint16_t>(request.trap)),
        // OpenSM finds the subscription to withdraw by comparing every field, this one too.
        .qpn_and_response_time = htobe32(qp1 << 8 | response_time),
        .producer_type = htobe32(class_manager),
    };
    return packet_of(UMAD_METHOD_SET, UMAD_ATTR_INFORM_INFO, 0, info);
}

umad_sa_packet join_packet(const Join& join)
{
    constexpr uint64_t components =
        UMAD_SA_MCM_COMP_MASK_MGID | UMAD_SA_MCM_COMP_MASK_PORT_GID | UMAD_SA_MCM_COMP_MASK_QKEY |
        UMAD_SA_MCM_COMP_MASK_MTU_SEL | UMAD_SA_MCM_COMP_MASK_MTU | UMAD_SA_MCM_COMP_MASK_TCLASS |
        UMAD_SA_MCM_COMP_MASK_PKEY | UMAD_SA_MCM_COMP_MASK_RATE_SEL | UMAD_SA_MCM_COMP_MASK_RATE |
        UMAD_SA_MCM_COMP_MASK_SL | UMAD_SA_MCM_COMP_MASK_FLOW_LABEL | UMAD_SA_MCM_COMP_MASK_SCOPE |
        UMAD_SA_MCM_COMP_MASK_JOIN_STATE;
    umad_sa_mcmember_record record{
        .qkey = htobe32(UMAD_QKEY),
        .mtu = with_selector(Selector::exactly, join.mtu),
        .pkey = htobe16(join.pkey.value),
        .rate = with_selector(Selector::exactly, join.rate),
        .scope_state = umad_sa_mcm_set_scope_state(UMAD_SA_MCM_ADDR_SCOPE_SITE_LOCAL,
                                                   UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER),
    };
    join.mgid.store(record.mgid);
    join.port.store(record.portgid);
    return packet_of(UMAD_METHOD_SET, UMAD_SA_ATTR_MCMEMBER_REC, components, record);
}

Mad with_tid(umad_sa_packet packet, Tid tid)
{
    packet.mad_hdr.tid = htobe64(static_cast<uint32_t>(tid));
    return std::bit_cast<Mad>(packet);
}

Status status_of(uint16_t mad_status)
{
    if (mad_status == UMAD_STATUS_SUCCESS)
        return Status::success;
    if ((mad_status & UMAD_STATUS_BUSY) != 0)
        return Status::busy;
    switch (mad_status >> 8) {
    case UMAD_SA_STATUS_NO_RESOURCES:
        return Status::busy;
    case UMAD_SA_STATUS_REQ_INVALID: // from OpenSM: the GID and the LID are of different ports
    case UMAD_SA_STATUS_NO_RECORDS:
    case UMAD_SA_STATUS_INVALID_GID:
        return Status::no_record;
    default:
        return Status::refused;
    }
}

std::vector<Path> bulk_rows(ByteView mad)
{
    const std::vector<ByteView> records = records_in(mad, sizeof(ibv_path_record));
    std::vector<Path> rows;
    rows.reserve(records.size());
    for (const ByteView record : records)
        rows.push_back(Path::from_wire(read_wire<ibv_path_record>(record)));
    return rows;
}

Group group_of(const umad_sa_mcmember_record& record)
{
    uint8_t sl = 0;
    uint32_t flow_label = 0;
    uint8_t hop_limit = 0;
    umad_sa_mcm_get_sl_flow_hop(record.sl_flow_hop, &sl, &flow_label, &hop_limit);
    return {{.dgid = Gid::load(record.mgid),
             .sgid = Gid::load(record.portgid),
             .dlid = Lid{be16toh(record.mlid)},
             .flow_label = flow_label,
             .hop_limit = hop_limit,
             .traffic_class = record.tclass,
             .pkey = {be16toh(record.pkey)},
             .sl = sl,
             .mtu = record.mtu,
             .rate = record.rate,
             .lifetime = record.pkt_life}};
}

decltype(Reply::body) body_of(const umad_sa_packet& packet, ByteView mad)
{
    switch (be16toh(packet.mad_hdr.attr_id)) {
    case UMAD_SA_ATTR_PATH_REC:
        if (packet.mad_hdr.method == UMAD_SA_METHOD_GET_TABLE_RESP)
            return bulk_rows(mad);
        if (mad.size() < data_offset + sizeof(ibv_path_record))
            return {};
        return std::vector{Path::from_wire(read_wire<ibv_path_record>(mad, data_offset))};
    case UMAD_ATTR_CLASS_PORT_INFO: {
        auto info = read_wire<umad_class_port_info>(mad, data_offset);
        return ClassPortInfo{(umad_class_cap_mask2(&info) & UMAD_SA_CAP_MASK2_IS_QOS_SUP) != 0};
    }
    case UMAD_SA_ATTR_LINK_REC:
        return Link{Lid{be16toh(read_wire<LinkRecord>(mad, data_offset).to_lid)}};
    case UMAD_SA_ATTR_SWITCH_INFO_REC:
        return SwitchInfo{
            Lid{be16toh(read_wire<SwitchInfoRecord>(mad, data_offset).linear_fdb_top)}};
    case UMAD_SA_ATTR_MCMEMBER_REC:
        return group_of(read_wire<umad_sa_mcmember_record>(mad, data_offset));
    default:
        return {};
    }
}

Report report_of(umad_sa_packet packet, ByteView mad)
{
    packet.mad_hdr.method = UMAD_METHOD_REPORT_RESP;
    packet.rmpp_hdr = {};
    Report report{.acknowledgement = std::bit_cast<Mad>(packet)};

    const auto notice = read_wire<Notice>(mad, data_offset);
    const auto trap = static_cast<Trap>(be16toh(notice.trap));
    const bool is_generic = (notice.generic_and_type & 0x80) != 0;
    if (is_generic && (trap == Trap::gid_in_service || trap == Trap::gid_out_of_service))
        report.changed_port = Gid::load(notice.gid);
    return report;
}

} // namespace

Mad encode(const Query& query, Tid tid)
{
    const umad_sa_packet packet = std::visit(
        Overloaded{
            [](const GetPath& get) { return path_packet(UMAD_METHOD_GET, get.query); },
            [](const GetBulkPaths& get) {
                return path_packet(UMAD_SA_METHOD_GET_TABLE, get.query);
            },
            [](const GetClassPortInfo&) {
                return packet_of(UMAD_METHOD_GET, UMAD_ATTR_CLASS_PORT_INFO, 0, uint8_t{});
            },
            [](const GetLink& get) {
                return packet_of(UMAD_METHOD_GET, UMAD_SA_ATTR_LINK_REC, first_component,
                                 LinkRecord{.from_lid = htobe16(raw(get.from))});
            },
            [](const GetSwitchInfo& get) {
                return packet_of(UMAD_METHOD_GET, UMAD_SA_ATTR_SWITCH_INFO_REC, first_component,
                                 SwitchInfoRecord{.lid = htobe16(raw(get.lid))});
            },
            [](const Subscribe& request) { return subscribe_packet(request); },
            [](const Join& join) { return join_packet(join); },
            [](const GetThirdPartyPath& get) { return path_packet(UMAD_METHOD_GET, get.query); },
        },
        query);
    return with_tid(packet, tid);
}

Mad encode(const GetRecords& query, Tid tid)
{
    umad_sa_packet packet =
        packet_of(UMAD_SA_METHOD_GET_TABLE, query.attribute, query.components, query.pattern);
    const uint64_t key = htobe64(query.key);
    std::memcpy(packet.sm_key, &key, sizeof(key));
    return with_tid(packet, tid);
}

std::vector<ByteView> records_in(ByteView mad, size_t size)
{
    std::vector<ByteView> records;
    const size_t stride = size_t{be16toh(read_wire<umad_sa_packet>(mad).attr_offset)} * 8;
    if (stride < size)
        return records;
    records.reserve(mad.size() / stride);
    for (size_t at = data_offset; at + size <= mad.size(); at += stride)
        records.push_back(mad.subspan(at, size));
    return records;
}

std::variant<std::monostate, Reply, Report> decode(ByteView mad)
{
    const auto packet = read_wire<umad_sa_packet>(mad);
    const umad_hdr& header = packet.mad_hdr;
    if (mad.size() < data_offset || header.base_version != UMAD_BASE_VERSION ||
        header.mgmt_class != UMAD_CLASS_SUBN_ADM)
        return {};
    if (header.method == UMAD_METHOD_REPORT && be16toh(header.attr_id) == UMAD_ATTR_NOTICE)
        return report_of(packet, mad);
    if (header.method != UMAD_METHOD_GET_RESP && header.method != UMAD_SA_METHOD_GET_TABLE_RESP)
        return {};

    Reply reply{.tid = Tid{static_cast<uint32_t>(be64toh(header.tid))},
                .status = status_of(be16toh(header.status))};
    if (reply.status == Status::success)
        reply.body = body_of(packet, mad);
    return reply;
}

} // namespace ibr::sa
