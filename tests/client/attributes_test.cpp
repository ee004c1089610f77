// SPDX-License-Identifier: MIT
// Verbs attributes from paths, on made-up devices.
#include "fake_devices.hpp"
#include "helpers.hpp"

using namespace fake;

namespace {

// The path starts at the second port's second GID, and the third of its four LIDs.
struct Adapter {
    Adapter()
    {
        path.slid = htobe16(0x12);
        path.pkey = htobe16(0x8001);
        path.qosclass_sl = htobe16(0x123);
        devices.ports = {
            {{.link_layer = IBV_LINK_LAYER_ETHERNET}, {path.sgid}, {0xffff}},
            {{.lid = 0x10, .lmc = 2, .link_layer = IBV_LINK_LAYER_INFINIBAND},
             {path_to(77).dgid, path.sgid, {}},
             {0xffff, 0x0001, 0x8001, 0x0002, 0}},
        };
    }
    ~Adapter() { devices = {}; }

    int fill(ibv_qp_state state, ibv_qp_type type = IBV_QPT_RC)
    {
        std::memset(&attr, 0xa5, sizeof(attr));
        return ibresolve_qp_attr(&device, &path, type, state, &attr, &mask);
    }

    ibv_path_record path = path_to(0x109);
    ibv_context device{};
    ibv_qp_attr attr{};
    int mask = 0;
};

} // namespace

TEST_CASE_METHOD(Adapter, "INIT has the port and the best P_Key index", "[attributes]")
{
    for (const auto& [pkey, index] :
         {std::pair{0x8001, 2}, {0x0001, 2}, {0x8002, 3}, {0x7fff, 0}}) {
        path.pkey = htobe16(pkey);
        REQUIRE(fill(IBV_QPS_INIT) == 0);
        CHECK((attr.qp_state == IBV_QPS_INIT && attr.port_num == 2 && attr.qp_access_flags == 0));
        CHECK(attr.pkey_index == index);
    }
    for (const int pkey : {0x8003, 0x8000}) {
        path.pkey = htobe16(pkey);
        CHECK(fill(IBV_QPS_INIT) == EADDRNOTAVAIL);
    }
}

TEST_CASE_METHOD(Adapter, "RTR has the address vector and the MTU", "[attributes]")
{
    REQUIRE(fill(IBV_QPS_RTR) == 0);
    CHECK(attr.path_mtu == IBV_MTU_2048);
    ibv_ah_attr alone{};
    REQUIRE(ibresolve_ah_attr(&device, &path, &alone) == 0);
    for (const ibv_ah_attr& ah : {attr.ah_attr, alone}) {
        CHECK((ah.dlid == 0x109 && ah.sl == 3 && ah.src_path_bits == 2));
        CHECK((ah.static_rate == IBV_RATE_10_GBPS && ah.port_num == 2 && ah.is_global == 0));
    }
}

TEST_CASE_METHOD(Adapter, "a GRH is added where one is needed", "[attributes]")
{
    path.tclass = 0x20;
    path.flowlabel_hoplimit = htobe32(0x8abc'de00);
    SECTION("hops")
    {
        path.flowlabel_hoplimit |= htobe32(64);
    }
    SECTION("another subnet")
    {
        path.dgid.raw[7] = 1;
    }
    SECTION("a virtual port")
    {
        devices.ports[1].attr.flags = IBV_QPF_GRH_REQUIRED;
    }
    REQUIRE(fill(IBV_QPS_RTR) == 0);
    const ibv_global_route& grh = attr.ah_attr.grh;
    CHECK((attr.ah_attr.is_global == 1 && same_bytes(grh.dgid, path.dgid)));
    CHECK((grh.sgid_index == 1 && grh.flow_label == 0xabcde && grh.traffic_class == 0x20));
    CHECK(grh.hop_limit == (be32toh(path.flowlabel_hoplimit) & 0xff));
}

TEST_CASE_METHOD(Adapter, "the ACK timeout covers a round trip and the ACK delay", "[attributes]")
{
    const auto [lifetime, delay, timeout] = GENERATE(
        table<int, int, int>({{18, 15, 19}, {18, 18, 20}, {0, 16, 16}, {0, 0, 2}, {63, 0, 31}}));
    path.packetlifetime = static_cast<uint8_t>(0x80 | lifetime);
    devices.ack_delay = static_cast<uint8_t>(delay);
    REQUIRE(fill(IBV_QPS_RTS) == 0);
    CHECK(attr.timeout == timeout);
    CHECK((attr.retry_cnt == 7 && attr.rnr_retry == 7 && attr.max_rd_atomic == 1));
}

TEST_CASE_METHOD(Adapter, "the masks are those that ibv_modify_qp(3) requires", "[attributes]")
{
    constexpr int init = IBV_QP_PKEY_INDEX | IBV_QP_PORT;
    constexpr int rtr = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    const auto [type, state, required] = GENERATE_COPY(table<ibv_qp_type, ibv_qp_state, int>({
        {IBV_QPT_UD, IBV_QPS_INIT, init | IBV_QP_QKEY},
        {IBV_QPT_UD, IBV_QPS_RTR, 0},
        {IBV_QPT_UD, IBV_QPS_RTS, IBV_QP_SQ_PSN},
        {IBV_QPT_UC, IBV_QPS_INIT, init | IBV_QP_ACCESS_FLAGS},
        {IBV_QPT_UC, IBV_QPS_RTR, rtr},
        {IBV_QPT_UC, IBV_QPS_RTS, IBV_QP_SQ_PSN},
        {IBV_QPT_RC, IBV_QPS_INIT, init | IBV_QP_ACCESS_FLAGS},
        {IBV_QPT_RC, IBV_QPS_RTR, rtr | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER},
        {IBV_QPT_RC, IBV_QPS_RTS,
         IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
             IBV_QP_TIMEOUT},
    }));
    REQUIRE(fill(state, type) == 0);
    CHECK(mask == (IBV_QP_STATE | required));
}

TEST_CASE_METHOD(Adapter, "a path that does not fit the device is refused", "[attributes]")
{
    CHECK(fill(IBV_QPS_SQD) == EINVAL);
    CHECK(fill(IBV_QPS_RTR, IBV_QPT_RAW_PACKET) == EINVAL);
    path.mtu = 0x86;
    CHECK(fill(IBV_QPS_RTR) == EINVAL);
    path.slid = htobe16(0x14);
    CHECK(fill(IBV_QPS_RTR) == ESTALE);
    path.sgid = path_to(78).dgid;
    CHECK(fill(IBV_QPS_RTR) == ENODEV);
    path.sgid = {};
    CHECK(fill(IBV_QPS_RTR) == EINVAL);
}
