// SPDX-License-Identifier: MIT
// ibresolve_getaddrinfo(), which is also the shim. The lab compares it with librdmacm's.
#include "fake_devices.hpp"
#include "fake_table.hpp"
#include "helpers.hpp"

#include <infiniband/ib.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>

#include <future>
#include <memory>

using namespace fake;

namespace {

using List = std::unique_ptr<rdma_addrinfo, decltype(&rdma_freeaddrinfo)>;
using Families = std::vector<int>;
constexpr int rai_route_only = 0x0100'0000;

List get(ibresolve* handle, const char* node, const rdma_addrinfo& hints = {})
{
    rdma_addrinfo* list = nullptr;
    REQUIRE(ibresolve_getaddrinfo(handle, node, node ? "7471" : nullptr, &hints, &list) == 0);
    return {list, rdma_freeaddrinfo};
}

// Of the entries that have a route.
Families families(const List& list)
{
    Families found;
    for (const rdma_addrinfo* entry = list.get(); entry; entry = entry->ai_next)
        if (entry->ai_route_len == sizeof(ibv_path_data))
            found.push_back(entry->ai_family);
    return found;
}

Bytes bytes(const void* data, size_t size)
{
    return {static_cast<const uint8_t*>(data), static_cast<const uint8_t*>(data) + size};
}

struct Served {
    Folder folder;
    Daemon daemon{folder};
    Handle handle{folder.path()};
};

// Answers as a daemon that knows flag_rdma_cm does.
Script answer_with_notes(uint32_t notes)
{
    return [notes](const Peer& peer, const Message& request) {
        Bytes reply = right_reply(request);
        uint32_t flags = 0;
        std::memcpy(&flags, &reply[sizeof(ibr::acm::Header)], sizeof(flags));
        flags |= notes;
        std::memcpy(&reply[sizeof(ibr::acm::Header)], &flags, sizeof(flags));
        peer.send(reply);
    };
}

uint32_t route_flags(const List& list)
{
    return static_cast<const ibv_path_data*>(list->ai_route)->flags;
}

} // namespace

TEST_CASE("the IP entry is first if QoS is on, and no note reaches the route", "[addrinfo]")
{
    using namespace ibr::acm;
    const auto [notes, order] = GENERATE(table<uint32_t, Families>({
        {note_exact | note_ipoib, {AF_IB, AF_INET}},
        {note_exact | note_qos, {AF_INET, AF_IB}},
    }));
    const Folder folder;
    const Daemon daemon{folder, answer_with_notes(notes)};
    const List list = get(Handle{folder.path()}, "10.0.0.9");
    CHECK(families(list) == order);
    CHECK(route_flags(list) == 0x2b);
}

TEST_CASE("a route-only call takes only what ibresolved says is exact", "[addrinfo]")
{
    const bool has_table = GENERATE(false, true);
    const uint32_t notes = GENERATE(0U, ibr::acm::note_exact);
    const Folder folder;
    const Daemon daemon{folder, answer_with_notes(notes)};
    Table shared{folder};
    shared.put(9); // as release 0.1.0 would, whatever the request had left out
    if (has_table)
        shared.publish();
    const Handle handle{folder.path()};
    const auto has_route = [&] {
        return !families(get(handle, "10.0.0.9", {.ai_flags = rai_route_only})).empty();
    };

    if (has_table && notes != 0) {
        CHECK(eventually(has_route));
    } else if (has_table) {
        CHECK(eventually([&] { return has_route() || daemon.requests >= 3; }));
        CHECK(!has_route());
    } else {
        CHECK(!has_route());
        CHECK(daemon.connections == 0);
    }
}

TEST_CASE("an AF_IB address goes whole into the request, and stays whole", "[addrinfo]")
{
    const Folder folder;
    std::promise<ibv_path_record> asked;
    const Daemon daemon{
        folder, [&](const Peer& peer, const Message& request) {
            ibv_path_record path = request.records[0].path;
            asked.set_value(path);
            path.dlid = path.slid = htobe16(own_lid);
            const ibr::acm::Record record{.type = ibr::acm::RecordType::path, .path = path};
            peer.send(reply_to(request, ibr::acm::Status::success, bytes(&record, sizeof(record))));
        }};
    sockaddr_ib source{
        .sib_family = AF_IB, .sib_pkey = htobe16(0x8012), .sib_flowinfo = htobe32(32 << 20)};
    sockaddr_ib destination{.sib_family = AF_IB,
                            .sib_pkey = 0xffff,
                            .sib_sid = htobe64(0x1234'5678'9abc'def0),
                            .sib_sid_mask = UINT64_MAX};
    const ibv_path_record path = path_to(9);
    std::memcpy(&source.sib_addr, &path.sgid, 16);
    std::memcpy(&destination.sib_addr, &path.dgid, 16);

    const List list = get(Handle{folder.path()}, nullptr,
                          {.ai_family = AF_IB,
                           .ai_port_space = RDMA_PS_IB,
                           .ai_src_len = sizeof(source),
                           .ai_dst_len = sizeof(destination),
                           .ai_src_addr = reinterpret_cast<sockaddr*>(&source),
                           .ai_dst_addr = reinterpret_cast<sockaddr*>(&destination)});
    REQUIRE(families(list) == Families{AF_IB, AF_IB});
    const ibv_path_record hint = asked.get_future().get();
    CHECK(hint.pkey == source.sib_pkey);
    CHECK(hint.tclass == 32);
    CHECK(hint.service_id == destination.sib_sid);
    CHECK(bytes(list->ai_src_addr, list->ai_src_len) == bytes(&source, sizeof(source)));
    CHECK(bytes(list->ai_dst_addr, list->ai_dst_len) == bytes(&destination, sizeof(destination)));
}

TEST_CASE_METHOD(Served, "the AF_IB entry has both addresses and a connect header", "[addrinfo]")
{
    const List list = get(handle, "10.0.0.9");
    REQUIRE(families(list) == Families{AF_IB, AF_INET});
    sockaddr_ib expected{.sib_family = AF_IB,
                         .sib_pkey = 0xffff,
                         .sib_sid = htobe64(0x0106'0000 + 7471),
                         .sib_sid_mask = UINT64_MAX};
    const ibv_path_record path = path_to(9);
    std::memcpy(&expected.sib_addr, &path.dgid, 16);
    CHECK(bytes(list->ai_dst_addr, list->ai_dst_len) == bytes(&expected, sizeof(expected)));
    std::memcpy(&expected.sib_addr, &path.sgid, 16);
    expected.sib_sid = htobe64(0x0106'0000);
    expected.sib_sid_mask = htobe64(~0xffffULL);
    CHECK(bytes(list->ai_src_addr, list->ai_src_len) == bytes(&expected, sizeof(expected)));
    Bytes header(36);
    header[1] = 0x40;
    header[16] = header[32] = 10;
    header[19] = 1;
    header[35] = 9;
    CHECK(bytes(list->ai_connect, list->ai_connect_len) == header);
}

TEST_CASE_METHOD(Served, "the family asked for comes first, unless overridden", "[addrinfo]")
{
    const auto [setting, any, inet] = GENERATE(table<const char*, Families, Families>({
        {"", {AF_IB, AF_INET}, {AF_INET, AF_IB}},
        {"first", {AF_IB, AF_INET}, {AF_IB, AF_INET}},
        {"last", {AF_INET, AF_IB}, {AF_INET, AF_IB}},
        {"off", {AF_INET}, {AF_INET}},
    }));
    const Variable variable{"IBRESOLVE_AF_IB", setting};
    const Handle configured{folder.path()};
    CHECK(families(get(configured, "10.0.0.9")) == any);
    CHECK(families(get(configured, "10.0.0.9", {.ai_family = AF_INET})) == inet);
    CHECK(get(configured, "fe80::10:9", {RAI_FAMILY | RAI_NUMERICHOST, AF_IB})->ai_src_len ==
          sizeof(sockaddr_ib));
}

TEST_CASE_METHOD(Served, "some lookups get a route and no AF_IB entry", "[addrinfo]")
{
    sockaddr_in6 source{.sin6_family = AF_INET6};
    rdma_addrinfo hints{};
    SECTION("the kernel lacks AF_IB")
    {
        devices.af_ib = false;
    }
    SECTION("no connect header has two IP versions")
    {
        hints.ai_src_addr = reinterpret_cast<sockaddr*>(&source);
        hints.ai_src_len = sizeof(source);
    }
    CHECK(families(get(handle, "10.0.0.9", hints)) == Families{AF_INET});
    devices = {};
}

TEST_CASE_METHOD(Served, "without a whole destination the daemon is not asked", "[addrinfo]")
{
    sockaddr_in cut{.sin_family = AF_INET6};
    CHECK(get(handle, "10.0.0.1", {.ai_flags = RAI_PASSIVE})->ai_src_len == sizeof(sockaddr_in));
    CHECK(families(get(handle, nullptr)).empty());
    CHECK(
        families(get(handle, nullptr,
                     {.ai_dst_len = sizeof(cut), .ai_dst_addr = reinterpret_cast<sockaddr*>(&cut)}))
            .empty());
    rdma_addrinfo* list = nullptr;
    CHECK(
        (ibresolve_getaddrinfo(handle, nullptr, nullptr, nullptr, &list) == -1 && errno == EINVAL));
    CHECK(daemon.connections == 0);
}

TEST_CASE("numeric hosts and ports are read exactly as getaddrinfo() reads them", "[addrinfo]")
{
    const Folder folder;
    const Handle handle{folder.path()};
    const auto [qp, space, type, protocol] = GENERATE(table<int, int, int, int>({
        {0, 0, 0, 0},
        {IBV_QPT_RC, RDMA_PS_IB, SOCK_STREAM, IPPROTO_TCP},
        {IBV_QPT_UD, 0, SOCK_DGRAM, 0},
        {0, RDMA_PS_IPOIB, 0, IPPROTO_UDP},
        {IBV_QPT_UD, RDMA_PS_TCP, SOCK_DGRAM, IPPROTO_TCP},
    }));
    const int family = GENERATE(AF_UNSPEC, AF_INET, AF_INET6, AF_UNIX);
    const rdma_addrinfo hints{RAI_NUMERICHOST, family, qp, space};
    const addrinfo plain_hints{AI_NUMERICHOST, family, type, protocol};
    for (const char* node : {"10.0.0.9",   "0.0.0.0",   "255.255.255.255",
                             "10.0.0.010", "10.0.0.00", "10.0.0.09",
                             "10.9",       "0xa.0.0.9", "10.0.0.256",
                             "10.0.0.9.",  "10.0.0.9 ", " 10.0.0.9",
                             "10..0.9",    "1.2.3.4.5", "",
                             "::",         "fd00::9",   "::ffff:10.0.0.9",
                             "fe80::9%1",  "fd00:::9",  "4294967306.0.0.9"}) {
        for (const char* service : {static_cast<const char*>(nullptr), "0", "7471", "07471",
                                    "65535", "65536", "", "-1", "+1", " 1", "1 ", "4294967297"}) {
            CAPTURE(node, service ? service : "null", family, qp, space);
            addrinfo* expected = nullptr;
            rdma_addrinfo* found = nullptr;
            const int error = getaddrinfo(node, service, &plain_hints, &expected);
            REQUIRE(ibresolve_getaddrinfo(handle, node, service, &hints, &found) == error);
            if (error != 0)
                continue;
            CHECK(bytes(found->ai_dst_addr, found->ai_dst_len) ==
                  bytes(expected->ai_addr, expected->ai_addrlen));
            CHECK((found->ai_qp_type == IBV_QPT_UD) == (expected->ai_socktype == SOCK_DGRAM));
            freeaddrinfo(expected);
            rdma_freeaddrinfo(found);
        }
    }
}

TEST_CASE("an absent daemon means no route, until the moment it starts", "[addrinfo]")
{
    const Folder folder;
    const Handle handle{folder.path()};
    const List list = get(handle, "10.0.0.9");
    CHECK((list->ai_family == AF_INET && !list->ai_route && !list->ai_next));
    const Daemon daemon{folder};
    CHECK(families(get(handle, "10.0.0.9")).size() == 2);
}

TEST_CASE_METHOD(Served, "a hung daemon costs one timeout, and is tried again", "[addrinfo]")
{
    daemon.frozen = true;
    ibresolve_set_timeout(handle, hasty_ms);
    CHECK(families(get(handle, "10.0.0.9")).empty());
    ibresolve_set_timeout(handle, patient_ms);
    CHECK(
        eventually([&] { return families(get(handle, "10.0.0.9")).empty() && daemon.probes > 0; }));
    CHECK(daemon.requests == 1);
    daemon.frozen = false;
    CHECK(eventually([&] { return families(get(handle, "10.0.0.9")).size() == 2; }));
}

// Alone in its process: librdmacm never forgets a device.
TEST_CASE_METHOD(Served, "without a device the call fails as librdmacm's does", "[.no-device]")
{
    devices.present = false;
    rdma_addrinfo* list = nullptr;
    const rdma_addrinfo hints{};
    CHECK((ibresolve_getaddrinfo(handle, "10.0.0.9", nullptr, &hints, &list) == -1 &&
           errno == ENODEV));
    devices.present = true;
    CHECK(families(get(handle, "10.0.0.9")).size() == 2);
}
