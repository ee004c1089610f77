// SPDX-License-Identifier: MIT
// Requests and replies with a daemon that behaves.
#include "helpers.hpp"

#include <climits>
#include <fstream>
#include <mutex>

using namespace fake;
using namespace ibr::acm;

namespace {

struct Recorder {
    Message last()
    {
        const std::lock_guard lock{mutex};
        return request;
    }

    std::mutex mutex;
    Message request{};
    Folder folder;
    Daemon daemon{folder, [this](const Peer& peer, const Message& received) {
                      const std::lock_guard lock{mutex};
                      request = received;
                      answer(peer, received);
                  }};
    Handle handle{folder.path()};
};

} // namespace

TEST_CASE_METHOD(Recorder, "every kind of address resolves on one connection", "[path]")
{
    CHECK(leads_to(resolve(handle, {address("10.0.0.9")}), 9));
    CHECK(leads_to(resolve(handle, {address("fd00::10a")}), 0x10a));
    CHECK(leads_to(resolve(handle, {address("node12")}), '1' << 8 | '2'));
    CHECK(leads_to(resolve(handle, {address("fe80::10:b", IBRESOLVE_ADDR_GID)}), 11));
    CHECK(leads_to(resolve(handle, {address("0x1f", IBRESOLVE_ADDR_LID)}), 31));
    CHECK(daemon.connections == 1);
}

TEST_CASE_METHOD(Recorder, "the result has a source only if the daemon chose it", "[path]")
{
    CHECK(same_bytes(resolve(handle, 9).source, address("10.0.0.1")));
    CHECK(same_bytes(resolve(handle, {address("fd00::9")}).source, address("fd01::")));
    CHECK(same_bytes(resolve(handle, {address("10.0.0.9"), address("10.0.0.1")}).source, {}));
}

TEST_CASE_METHOD(Recorder, "source, destination and hint go out in librdmacm's order", "[path]")
{
    const ibv_path_record hint{.service_id = htobe64(0x1234), .pkey = htobe16(0x7fff)};
    CHECK(leads_to(resolve(handle, {address("10.0.0.9"), address("me"), &hint, IBRESOLVE_NODELAY}),
                   9));
    const Message sent = last();
    CHECK(sent.header.length == 16 + 3 * 72);
    CHECK(same_bytes(sent.records[0], {flag_source, RecordType::name, 0, {{'m', 'e'}}}));
    CHECK(same_bytes(sent.records[1],
                     {flag_destination | flag_nodelay, RecordType::ipv4, 0, {{10, 0, 0, 9}}}));
    CHECK(same_bytes(sent.records[2], {.type = RecordType::path, .path = hint}));
}

TEST_CASE_METHOD(Recorder, "GIDs and LIDs join the hint in a lone path record", "[path]")
{
    ibv_path_record hint{.service_id = htobe64(0x1234)};
    CHECK(leads_to(
        resolve(handle, {address("9", IBRESOLVE_ADDR_LID),
                         address("fe80::10:5", IBRESOLVE_ADDR_GID), &hint, IBRESOLVE_QUERY_SA}),
        9));
    hint.dlid = htobe16(9);
    hint.sgid = path_to(9).sgid;
    CHECK(last().header.length == 16 + 72);
    CHECK(same_bytes(last().records[0],
                     {.flags = flag_query_sa, .type = RecordType::path, .path = hint}));
}

TEST_CASE_METHOD(Recorder, "a bad request never reaches the daemon", "[path]")
{
    ibresolve_request request = request_for(9);
    int expected = EINVAL;
    SECTION("unknown flag")
    {
        request.flags = 0x10;
    }
    SECTION("reserved word")
    {
        request.reserved[8] = 1;
    }
    SECTION("reserved word of an address")
    {
        request.source.reserved = 1;
    }
    SECTION("QUERY_SA by IP address")
    {
        request.flags = IBRESOLVE_QUERY_SA;
    }
    SECTION("no destination")
    {
        request.destination = {};
        expected = EDESTADDRREQ;
    }
    SECTION("unterminated name")
    {
        request.destination.type = IBRESOLVE_ADDR_NAME;
        std::memset(request.destination.u.name, 'x', 64);
        expected = EDESTADDRREQ;
    }
    SECTION("unknown source type")
    {
        request.source.type = 99;
        expected = EADDRNOTAVAIL;
    }
    CHECK(same_bytes(resolve(handle, request), {.error = expected, .acm_status = -1}));
    CHECK(daemon.connections == 0);
}

TEST_CASE("QUERY_SA reaches ibacm with a source, so the path is from this node", "[path]")
{
    const bool ibacm = GENERATE(false, true);
    std::atomic<int> sourceless = 0;
    const Folder folder;
    const Daemon daemon{folder,
                        [&](const Peer& peer, const Message& request) {
                            const Record& record = request.records[0];
                            if (record.flags == flag_query_sa && same_bytes(record.path.sgid, {}))
                                ++sourceless;
                            answer(peer, request);
                        },
                        {.ibacm = ibacm}};
    CHECK(leads_to(resolve(Handle{folder.path()}, {.destination = address("9", IBRESOLVE_ADDR_LID),
                                                   .flags = IBRESOLVE_QUERY_SA}),
                   9));
    CHECK(sourceless == (ibacm ? 0 : 1));
    CHECK(daemon.requests == (ibacm ? 2 : 1));
}

TEST_CASE("a failure has a cause only if the daemon says that it is ibresolved", "[path]")
{
    const bool is_ours = GENERATE(false, true);
    const Folder folder;
    const Daemon daemon{folder, [&](const Peer& peer, Message request) {
                            // ibacm uses the same bytes for its own ends.
                            request.header.data[0] = IBRESOLVE_CAUSE_SA_DOWN;
                            if (is_ours && request.header.data[2] == identity_question)
                                request.header.data[2] = identity_answer;
                            peer.send(reply_to(request, Status::timed_out));
                        }};
    const ibresolve_result result = resolve(Handle{folder.path()}, 9);
    CHECK(result.error == ETIMEDOUT);
    CHECK(result.cause == (is_ours ? IBRESOLVE_CAUSE_SA_DOWN : IBRESOLVE_CAUSE_UNKNOWN));
}

TEST_CASE("each status has its errno value, and stays readable", "[path]")
{
    const Folder folder;
    const Daemon daemon{folder, [](const Peer& peer, const Message& request) {
                            peer.send(reply_to(request, static_cast<Status>(lid_asked(request))));
                        }};
    const Handle handle{folder.path()};
    for (const auto& [status, error] : {std::pair{1, ENOBUFS},
                                        {2, EINVAL},
                                        {3, ENODATA},
                                        {5, ENETDOWN},
                                        {6, ETIMEDOUT},
                                        {7, EADDRNOTAVAIL},
                                        {8, EADDRNOTAVAIL},
                                        {9, EDESTADDRREQ},
                                        {10, EDESTADDRREQ},
                                        {13, ENODATA}})
        CHECK(same_bytes(resolve(handle, status), {.error = error, .acm_status = status}));
    CHECK(daemon.connections == 1);
}

TEST_CASE("text that is not an address of the type is refused", "[path]")
{
    ibresolve_addr parsed{};
    for (const char* lid : {"", "0", "0x", "0x0", "-1", " 1", "1x", "49152", "0xc000", "0x10001"})
        CHECK(ibresolve_parse_addr(&parsed, IBRESOLVE_ADDR_LID, lid) == EINVAL);
    CHECK(ibresolve_parse_addr(&parsed, IBRESOLVE_ADDR_GID, "10.0.0.1") == EINVAL);
    CHECK(ibresolve_parse_addr(&parsed, IBRESOLVE_ADDR_NONE, "") == EINVAL);
    CHECK(ibresolve_parse_addr(&parsed, 0, std::string(64, 'x').c_str()) == EINVAL);
    CHECK(address(std::string(63, 'x').c_str()).type == IBRESOLVE_ADDR_NAME);
    CHECK(address("010", IBRESOLVE_ADDR_LID).u.lid == 10);
}

TEST_CASE("a runtime folder leads to its sockets first, and then to its port", "[path]")
{
    const Folder folder;
    CHECK(resolve(Handle{folder.path()}, 9).error == ECONNREFUSED);
    const Daemon tcp{folder, answer, {.socket = nullptr}};
    std::ofstream{folder / tool_socket_file} << "left by a crash";
    CHECK(leads_to(resolve(Handle{folder.path()}, 9), 9));
    const Daemon second{folder};
    CHECK(leads_to(resolve(Handle{folder.path()}, 9), 9));
    std::filesystem::remove(folder / tool_socket_file);
    const Daemon first{folder, answer, {.socket = tool_socket_file}};
    const Variable variable{"IBRESOLVE_RUNTIME_DIR", folder.path()};
    CHECK(leads_to(resolve(Handle{nullptr}, 9), 9));
    CHECK((tcp.requests == 1 && second.requests == 1 && first.requests == 1));
}

TEST_CASE("a socket or a TCP host can be named", "[path]")
{
    const Folder folder;
    const Daemon local{folder, answer, {.socket = "other"}};
    const Daemon tcp{folder, answer, {.socket = nullptr}};
    CHECK(leads_to(resolve(Handle{(folder / "other").c_str()}, 9), 9));
    CHECK(local.requests == 1);
    for (const std::string host : {"127.0.0.1:", "[127.0.0.1]:"})
        CHECK(leads_to(resolve(Handle{(host + std::to_string(tcp.port)).c_str()}, 9), 9));
    const Variable variable{"IBRESOLVE_RUNTIME_DIR", folder.path()};
    std::filesystem::copy(folder / port_file, folder / tool_port_file);
    CHECK(leads_to(resolve(Handle{"127.0.0.1"}, 9), 9));

    ibresolve* handle = nullptr;
    for (const char* where : {"", ":1", "127.0.0.1:", "127.0.0.1:0", "127.0.0.1:65536", "[::1"})
        CHECK(ibresolve_open(&handle, where) == EINVAL);
    CHECK(ibresolve_open(&handle, std::string(PATH_MAX, '/').c_str()) == ENAMETOOLONG);
    CHECK(handle == nullptr);
}

TEST_CASE("counters come in host order, as many as fit", "[path]")
{
    const Folder folder;
    const Daemon daemon{folder, [](const Peer& peer, Message request) {
                            const uint8_t endpoint = request.header.data[1];
                            request.header.data[0] = endpoint == 3 ? 3 : 2;
                            peer.send(reply_to(request,
                                               endpoint == 2 ? Status::bad_source : Status::success,
                                               {0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 0, 0, 0, 3}));
                        }};
    const Handle handle{folder.path()};
    uint64_t values[4]{};
    size_t count = GENERATE(1, 4);
    REQUIRE(ibresolve_counters(handle, 0, values, &count) == 0);
    CHECK(values[0] == 0x102);
    CHECK(((count == 1 && values[1] == 0) || (count == 2 && values[1] == 3)));
    CHECK(ibresolve_counters(handle, 2, values, &count) == ENOENT);
    CHECK(ibresolve_counters(handle, 3, values, &count) == EPROTO);
    CHECK(ibresolve_counters(handle, 256, values, &count) == ENOENT);
}

TEST_CASE("an endpoint's strings are terminated, however many and long", "[path]")
{
    constexpr uint16_t count = 1022; // the most that fit a reply
    const Folder folder;
    const Daemon daemon{folder, [](const Peer& peer, const Message& request) {
                            const uint8_t index = request.header.data[0];
                            const EndpointInfo info{
                                htobe64(0x1003), 1,       2, {}, htobe16(0x8001),
                                htobe16(count),  "ibacmp"};
                            Bytes body(sizeof(info) + (index == 1 ? count : 1) * 64, 'x');
                            std::memcpy(body.data(), &info, sizeof(info));
                            peer.send(index == 3 ? reply_to(request, Status::invalid)
                                                 : reply_to(request, Status::success, body));
                        }};
    const Handle handle{folder.path()};
    ibresolve_endpoint* endpoint = nullptr;
    REQUIRE(ibresolve_get_endpoint(handle, 1, &endpoint) == 0);
    CHECK((endpoint->device_guid == 0x1003 && endpoint->pkey == 0x8001));
    CHECK((endpoint->port == 1 && endpoint->port_count == 2));
    CHECK(endpoint->provider == std::string{"ibacmp"});
    REQUIRE(endpoint->address_count == count);
    CHECK(endpoint->addresses[count - 1] == std::string(64, 'x'));
    std::free(endpoint);
    CHECK(ibresolve_get_endpoint(handle, 2, &endpoint) == EPROTO);
    CHECK(ibresolve_get_endpoint(handle, 3, &endpoint) == ENOENT);
}
