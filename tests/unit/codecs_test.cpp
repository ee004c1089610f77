// SPDX-License-Identifier: MIT
// Known bytes for each codec, where the lab and the guest would not show a mistake.
#include "catch.hpp"
#include "device_codec.hpp"
#include "hex.hpp"
#include "kernel_codec.hpp"
#include "netlink.hpp"
#include "peer_codec.hpp"
#include "route_codec.hpp"
#include "sa_codec.hpp"
#include "snapshot.hpp"

#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <rdma/rdma_netlink.h>

#include <fstream>

using namespace ibr;

namespace {

constexpr Gid own{Gid::link_local_prefix, Guid{0x100003}};
constexpr Gid peer_gid{Gid::link_local_prefix, Guid{0x100011}};

// As OpenSM gave it.
const std::string record_hex = "0000000000000000 fe80000000000000 0000000000100011"
                               "fe80000000000000 0000000000100003 000c000500000000"
                               "0080ffff00008483 9200000000000000";
constexpr Path record{.dgid = peer_gid,
                      .sgid = own,
                      .dlid = Lid{12},
                      .slid = Lid{5},
                      .reversible = true,
                      .pkey = {0xffff},
                      .mtu = 0x84,
                      .rate = 0x83,
                      .lifetime = 0x92};

uint64_t components(const PathQuery& query)
{
    return be64toh(read_wire<uint64_t>(sa::encode(sa::GetPath{query}, {}), 48));
}

sa::Reply path_reply(const std::string& method, const std::string& status,
                     const std::string& stride, const std::string& data)
{
    return std::get<sa::Reply>(sa::decode(
        from_hex("010302" + method + status + "0000 aabbccdd00000007 0035 0000 00000000" +
                 std::string(40, '0') + stride + "0000 0000000000000000" + data)));
}

kernel::Request kernel_request(uint16_t extra_type, const Bytes& extra_value)
{
    rdma_ls_resolve_header header{.device_name = "mlx5_0", .port_num = 2};
    uint8_t gid[16];
    peer_gid.store(gid);
    return kernel::decode(netlink::Builder(RDMA_NL_GET_TYPE(RDMA_NL_LS, RDMA_NL_LS_OP_RESOLVE),
                                           NLM_F_REQUEST, 9)
                              .header(header)
                              .attribute(RDMA_NLA_F_MANDATORY | LS_NLA_TYPE_DGID, gid, sizeof(gid))
                              .attribute(extra_type, extra_value.data(), extra_value.size())
                              .bytes())
        .at(0);
}

route::Neighbour neighbour(uint16_t type, uint16_t state, const std::string& hardware_address)
{
    const Bytes ip = from_hex("c0000202");
    const Bytes address = from_hex(hardware_address);
    const Bytes message =
        netlink::Builder(type, 0, 0)
            .header(ndmsg{.ndm_family = AF_INET, .ndm_ifindex = 3, .ndm_state = state})
            .attribute(NDA_DST, ip.data(), ip.size())
            .attribute(NDA_LLADDR, address.data(), address.size())
            .bytes();
    return std::get<route::Neighbour>(route::decode(message).at(0).body);
}

} // namespace

TEST_CASE("a path query names exactly the fields that are set")
{
    constexpr uint64_t one_path = 0x1000;
    CHECK(components({{.dgid = peer_gid, .sgid = own, .reversible = true, .pkey = {0xffff}}}) ==
          0x380c);
    CHECK(components({{.service_id = 1}}) == (one_path | 0x3));
    CHECK(components({{.dlid = Lid{1}, .slid = Lid{1}}}) == (one_path | 0x30));
    CHECK(components({{.flow_label = 1, .hop_limit = 1, .traffic_class = 1}}) ==
          (one_path | 0x700));
    CHECK(components({{}, true}) == (one_path | 0x4000));
    CHECK(components({{.sl = 1}}) == (one_path | 0x8000));
    CHECK(components({{.mtu = 4}}) == (one_path | 0x3'0000));
    CHECK(components({{.rate = 3}}) == (one_path | 0xc'0000));
    CHECK(components({{.lifetime = 1}}) == (one_path | 0x30'0000));
}

TEST_CASE("the SA's replies")
{
    using Paths = std::vector<Path>;
    const sa::Reply single = path_reply("81", "0000", "0008", record_hex);
    CHECK(single.tid == sa::Tid{7});
    CHECK(std::get<Paths>(single.body) == Paths{record});

    SECTION("a table's rows are as far apart as it says, and half a row is none")
    {
        const std::string padded = record_hex + "ffffffffffffffff";
        CHECK(std::get<Paths>(path_reply("92", "0000", "0009", padded + padded + "0000").body) ==
              Paths{record, record});
        CHECK(std::get<Paths>(path_reply("92", "0000", "0000", record_hex).body).empty());
    }
    SECTION("an error carries no path, although the SA echoes the query")
    {
        for (const auto& [bits, status] : {std::pair{"0001", sa::Status::busy},
                                           {"0100", sa::Status::busy},
                                           {"0300", sa::Status::no_record},
                                           {"0500", sa::Status::no_record},
                                           {"0002", sa::Status::refused},
                                           {"000c", sa::Status::refused},
                                           {"0700", sa::Status::refused}}) {
            const sa::Reply reply = path_reply("81", bits, "0008", record_hex);
            CHECK(reply.status == status);
            CHECK(reply.body.index() == 0);
        }
    }
}

TEST_CASE("the multicast group is ibacm's, whatever our membership")
{
    CHECK(to_string(peer::group_mgid({0x7fff}, 3, 4)) == "ff15:4001:ffff:3:400::");
    CHECK(to_string(peer::group_mgid({0x8012}, 16, 5)) == "ff15:4001:8012:10:500::");
}

TEST_CASE("the kernel's requests")
{
    const auto query_with = [](uint16_t type, auto value) {
        Bytes bytes;
        append_wire(bytes, value);
        return std::get<kernel::ResolvePath>(
            kernel_request(RDMA_NLA_F_MANDATORY | type, bytes).body);
    };
    const kernel::ResolvePath plain = query_with(LS_NLA_TYPE_PKEY, uint16_t{0x8012});
    CHECK(plain.device == "mlx5_0");
    CHECK(plain.port == 2);
    CHECK(plain.query == PathQuery{{.dgid = peer_gid, .pkey = {0x8012}}});
    CHECK(query_with(LS_NLA_TYPE_SERVICE_ID, uint64_t{0x106'1234}).query.service_id == 0x106'1234);
    CHECK(query_with(LS_NLA_TYPE_QOS_CLASS, uint16_t{0}).query.has_qos_class);
    CHECK(query_with(LS_NLA_TYPE_TCLASS, uint8_t{32}).query.traffic_class == 32);

    SECTION("what we cannot honour is refused, and what is optional is ignored")
    {
        CHECK(kernel_request(RDMA_NLA_F_MANDATORY | 99, {1}).body.index() == 0);
        CHECK(kernel_request(LS_NLA_TYPE_PKEY, {1, 2, 3}).body.index() == 0);
        CHECK(std::holds_alternative<kernel::ResolvePath>(kernel_request(99, {1}).body));
    }
    SECTION("the reply is packed")
    {
        const Bytes reply = kernel::encode_path({0x1000, 9}, record);
        REQUIRE(reply.size() == 16 + 4 + 72);
        CHECK(read_wire<uint32_t>(reply, 20) == 0x2b);
        CHECK(Bytes(reply.begin() + 28, reply.end()) == from_hex(record_hex));
    }
}

TEST_CASE("a neighbour gives a GID only if it is a resolved IPoIB port")
{
    using State = route::Neighbour::State;
    const std::string ipoib = "80000048 fe80000000000000 0000000000100011";
    CHECK(neighbour(RTM_NEWNEIGH, NUD_REACHABLE, ipoib).gid == peer_gid);
    CHECK(neighbour(RTM_NEWNEIGH, NUD_REACHABLE, ipoib).queue_pair == 0x48);
    CHECK(neighbour(RTM_NEWNEIGH, NUD_INCOMPLETE, "").state == State::unresolved);
    CHECK(neighbour(RTM_NEWNEIGH, NUD_PERMANENT, ipoib).state == State::confirmed);
    CHECK(neighbour(RTM_NEWNEIGH, NUD_STALE, ipoib).state == State::unconfirmed);
    CHECK(neighbour(RTM_NEWNEIGH, NUD_FAILED, ipoib).state == State::failed);
    CHECK(neighbour(RTM_DELNEIGH, NUD_FAILED, ipoib).state == State::removed);
    CHECK(neighbour(RTM_NEWNEIGH, NUD_REACHABLE, "020000000001").state == State::unresolved);
    CHECK(neighbour(RTM_NEWNEIGH, NUD_NOARP, "00ffffff ff12401bffff0000 00000000ffffffff").state ==
          State::unresolved);
}

// Users have such files, so this one must never be made anew.
TEST_CASE("a snapshot of format 1 opens whole")
{
    std::ifstream file(SOURCE_DIR "/tests/unit/snapshot-format-1", std::ios::binary);
    const Bytes bytes(std::istreambuf_iterator<char>(file), {});
    const Snapshot expected{
        "00000000-1111-2222-3333-444444444444",
        {{{{own}, {{0xffff}, {0}}, Lid{5}, Lid{1}, 2, 3},
          {{{{.dgid = peer_gid, .sgid = own, .service_id = 0x1234, .pkey = {0xffff}}, true},
            record,
            Origin::sa,
            std::chrono::seconds(100)}},
          {{{0x7fff}, Address::parse("node9").value(), peer_gid, std::chrono::seconds(90)}}}}};
    CHECK(std::get<Snapshot>(decode_snapshot(bytes)) == expected);
}

TEST_CASE("the kernel's device list gives each name, index and protocol, until it ends")
{
    const auto device = [](uint32_t index, std::string_view name, std::string_view protocol) {
        return netlink::Builder(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET), NLM_F_MULTI, 1)
            .attribute(RDMA_NLDEV_ATTR_DEV_INDEX, &index, sizeof(index))
            .attribute(RDMA_NLDEV_ATTR_DEV_NAME, name.data(), name.size() + 1)
            .attribute(RDMA_NLDEV_ATTR_DEV_PROTOCOL, protocol.data(), protocol.size() + 1)
            .bytes();
    };
    std::vector<kernel::Device> devices;
    CHECK(kernel::decode_devices(device(0, "mlx5_0", "ib"), devices));
    CHECK(kernel::decode_devices(device(7, "hfi1_0", "opa"), devices));
    CHECK_FALSE(kernel::decode_devices(netlink::Builder(NLMSG_DONE, 0, 1).bytes(), devices));
    REQUIRE(devices.size() == 2);
    CHECK((devices[0].name == "mlx5_0" && devices[0].index == 0U && !devices[0].is_omni_path));
    CHECK((devices[1].name == "hfi1_0" && devices[1].index == 7U && devices[1].is_omni_path));
}
