// SPDX-License-Identifier: MIT
// Verbs attributes from a path record.
#include <ibresolve.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <endian.h>

namespace {

constexpr uint8_t without_selector = 0x3f;
constexpr uint8_t rnr_timer_640us = 12;
constexpr uint8_t max_retries = 7;

// The local port at which a path starts.
struct SourcePort {
    ibv_device_attr device;
    ibv_port_attr port;
    uint8_t port_number;
    uint8_t gid_index;
};

bool find_gid(ibv_context* device, const ibv_gid& wanted, SourcePort& source)
{
    for (int index = 0; index < std::min(source.port.gid_tbl_len, UINT8_MAX + 1); ++index) {
        ibv_gid gid;
        if (ibv_query_gid(device, source.port_number, index, &gid) == 0 &&
            std::memcmp(&gid, &wanted, sizeof(gid)) == 0) {
            source.gid_index = static_cast<uint8_t>(index);
            return true;
        }
    }
    return false;
}

int find_source_port(ibv_context* device, const ibv_path_record& path, SourcePort& source)
{
    // Unused entries of a GID table are zero too.
    if (path.dlid == 0 || path.sgid.global.interface_id == 0)
        return EINVAL;
    if (const int error = ibv_query_device(device, &source.device))
        return error;
    for (int number = 1; number <= source.device.phys_port_cnt; ++number) {
        source.port_number = static_cast<uint8_t>(number);
        if (const int error = ibv_query_port(device, source.port_number, &source.port))
            return error;
        if (source.port.link_layer == IBV_LINK_LAYER_ETHERNET ||
            !find_gid(device, path.sgid, source))
            continue;
        const int lmc = source.port.lmc;
        return be16toh(path.slid) >> lmc == source.port.lid >> lmc ? 0 : ESTALE;
    }
    return ENODEV;
}

// Like the kernel, we prefer a full membership, because it reaches every member.
int find_pkey(ibv_context* device, const SourcePort& source, __be16 wanted, uint16_t& found)
{
    const __be16 full_member = htobe16(0x8000);
    const __be16 partition = htobe16(0x7fff);
    int error = EADDRNOTAVAIL;
    for (uint16_t index = 0; index < source.port.pkey_tbl_len; ++index) {
        __be16 pkey = 0;
        if (ibv_query_pkey(device, source.port_number, index, &pkey) != 0 ||
            (pkey & partition) == 0 || ((pkey ^ wanted) & partition) != 0)
            continue;
        found = index;
        error = 0;
        if ((pkey & full_member) != 0)
            break;
    }
    return error;
}

ibv_ah_attr address_vector(const ibv_path_record& path, const SourcePort& source)
{
    ibv_ah_attr attr{
        .dlid = be16toh(path.dlid),
        .sl = static_cast<uint8_t>(be16toh(path.qosclass_sl) & 0xf),
        .src_path_bits = static_cast<uint8_t>(be16toh(path.slid) & ((1U << source.port.lmc) - 1)),
        .static_rate = static_cast<uint8_t>(path.rate & without_selector),
        .port_num = source.port_number,
    };
    const uint32_t flow_and_hops = be32toh(path.flowlabel_hoplimit);
    const auto hop_limit = static_cast<uint8_t>(flow_and_hops);
    if (hop_limit > 0 || path.dgid.global.subnet_prefix != path.sgid.global.subnet_prefix ||
        (source.port.flags & IBV_QPF_GRH_REQUIRED) != 0) {
        attr.is_global = 1;
        attr.grh = {.dgid = path.dgid,
                    .flow_label = (flow_and_hops >> 8) & 0xfffff,
                    .sgid_index = source.gid_index,
                    .hop_limit = hop_limit,
                    .traffic_class = path.tclass};
    }
    return attr;
}

// The timeout is a round trip plus the time that the peer takes to acknowledge. We do not know the
// peer's time, so we use our own adapter's. Each value is an exponent n for 4.096 us * 2^n. So the
// sum is the larger exponent, plus one if the two are close.
uint8_t ack_timeout(const ibv_path_record& path, const SourcePort& source)
{
    const int round_trip = (path.packetlifetime & without_selector) + 1;
    const int delay = source.device.local_ca_ack_delay;
    const int sum = std::max(round_trip, delay) + (std::abs(round_trip - delay) <= 1 ? 1 : 0);
    return static_cast<uint8_t>(std::min(sum, 31));
}

int fill_rtr(const ibv_path_record& path, const SourcePort& source, ibv_qp_type type,
             ibv_qp_attr& attr, int& mask)
{
    if (type == IBV_QPT_UD)
        return 0;
    const int mtu = path.mtu & without_selector;
    if (mtu < IBV_MTU_256 || mtu > IBV_MTU_4096)
        return EINVAL;
    attr.path_mtu = static_cast<ibv_mtu>(mtu);
    attr.ah_attr = address_vector(path, source);
    mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    if (type == IBV_QPT_RC) {
        attr.max_dest_rd_atomic = source.device.max_qp_rd_atom > 0 ? 1 : 0;
        attr.min_rnr_timer = rnr_timer_640us;
        mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    }
    return 0;
}

void fill_rts(const ibv_path_record& path, const SourcePort& source, ibv_qp_type type,
              ibv_qp_attr& attr, int& mask)
{
    mask |= IBV_QP_SQ_PSN;
    if (type != IBV_QPT_RC)
        return;
    attr.timeout = ack_timeout(path, source);
    attr.retry_cnt = max_retries;
    attr.rnr_retry = max_retries;
    attr.max_rd_atomic = source.device.max_qp_init_rd_atom > 0 ? 1 : 0;
    mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
}

} // namespace

int ibresolve_ah_attr(ibv_context* device, const ibv_path_record* path, ibv_ah_attr* attr)
{
    if (!device || !path || !attr)
        return EINVAL;
    SourcePort source{};
    if (const int error = find_source_port(device, *path, source))
        return error;
    *attr = address_vector(*path, source);
    return 0;
}

int ibresolve_qp_attr(ibv_context* device, const ibv_path_record* path, ibv_qp_type type,
                      ibv_qp_state state, ibv_qp_attr* attr, int* mask)
{
    if (!device || !path || !attr || !mask ||
        (type != IBV_QPT_RC && type != IBV_QPT_UC && type != IBV_QPT_UD))
        return EINVAL;
    SourcePort source{};
    if (const int error = find_source_port(device, *path, source))
        return error;
    *attr = {.qp_state = state};
    *mask = IBV_QP_STATE;
    switch (state) {
    case IBV_QPS_INIT:
        attr->port_num = source.port_number;
        *mask |= IBV_QP_PORT | IBV_QP_PKEY_INDEX |
                 (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
        return find_pkey(device, source, path->pkey, attr->pkey_index);
    case IBV_QPS_RTR:
        return fill_rtr(*path, source, type, *attr, *mask);
    case IBV_QPS_RTS:
        fill_rts(*path, source, type, *attr, *mask);
        return 0;
    default:
        return EINVAL;
    }
}
