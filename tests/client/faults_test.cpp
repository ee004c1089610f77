// SPDX-License-Identifier: MIT
// Daemons that lie, stall and vanish.
#include "helpers.hpp"

#include <linux/sockios.h>
#include <optional>
#include <sys/ioctl.h>
#include <sys/un.h>
#include <utility>

using namespace fake;
using namespace ibr::acm;

TEST_CASE("a lie is an error, and the next lookup works", "[faults]")
{
    using Lie = void (*)(Message&);
    const auto [name, lie] = GENERATE(table<const char*, Lie>({
        {"version", [](Message& m) { m.header.version = 2; }},
        {"opcode", [](Message& m) { m.header.opcode = 0x82; }},
        {"transaction", [](Message& m) { ++m.header.tid; }},
        {"length below a header", [](Message& m) { m.header.length = 0; }},
        {"length above a message", [](Message& m) { m.header.length = 60'000; }},
        {"success without a path", [](Message& m) { m.header.length = 16; }},
        {"part of a record", [](Message& m) { m.header.length = 87; }},
        {"record type", [](Message& m) { m.records[0].type = RecordType::name; }},
        {"no DLID", [](Message& m) { m.records[0].path.dlid = 0; }},
        {"other destination", [](Message& m) { m.records[0].path = path_to(10); }},
        {"other subnet", [](Message& m) { m.records[0].path.dgid.raw[1] = 0xc1; }},
        {"other source", [](Message& m) { m.records[0].path.slid = htobe16(6); }},
        {"other partition", [](Message& m) { m.records[0].path.pkey = htobe16(0x8001); }},
    }));
    INFO(name);
    const Folder folder;
    const Daemon daemon{folder, [lie = lie](const Peer& peer, const Message& request) {
                            Bytes bytes = right_reply(request);
                            Message reply{};
                            std::memcpy(&reply, bytes.data(), bytes.size());
                            if (lid_asked(request) == 9) {
                                reply.records[0].path.dgid = request.records[0].path.dgid;
                                lie(reply);
                            }
                            std::memcpy(bytes.data(), &reply, bytes.size());
                            peer.send(bytes);
                        }};
    const Handle handle{folder.path()};
    const ibv_path_record hint{.slid = htobe16(own_lid), .pkey = 0xffff};
    CHECK(same_bytes(resolve(handle, {address("fec0::10:9", IBRESOLVE_ADDR_GID), {}, &hint}),
                     {.error = EPROTO, .acm_status = -1}));
    CHECK(leads_to(resolve(handle, 11), 11));
}

TEST_CASE("a reply may arrive a byte at a time", "[faults]")
{
    const Folder folder;
    const Daemon daemon{folder, [](const Peer& peer, const Message& request) {
                            for (const uint8_t byte : right_reply(request)) {
                                peer.send({byte});
                                eventually([&] {
                                    int unread = 0;
                                    return ioctl(peer.socket, SIOCOUTQ, &unread) != 0 ||
                                           unread == 0;
                                });
                            }
                        }};
    CHECK(leads_to(resolve(Handle{folder.path()}, 9), 9));
}

TEST_CASE("a duplicate reply never becomes the next destination's path", "[faults]")
{
    const bool late = GENERATE(false, true);
    const Folder folder;
    const Daemon daemon{folder, [late](const Peer& peer, const Message& request) {
                            thread_local Bytes previous;
                            const Bytes reply = right_reply(request);
                            Bytes both = late ? std::exchange(previous, reply) : reply;
                            both.insert(both.end(), reply.begin(), reply.end());
                            peer.send(both);
                        }};
    const Handle handle{folder.path()};
    for (uint16_t lid = 1; lid < 10; ++lid)
        CHECK(leads_to(resolve(handle, lid), lid));
}

TEST_CASE("a stall is a timeout, and its connection is dropped", "[faults]")
{
    const size_t sent_before_stall = GENERATE(0, 10, 50);
    const Folder folder;
    const Daemon daemon{folder, [&](const Peer& peer, const Message& request) {
                            Bytes reply = right_reply(request);
                            if (lid_asked(request) == 9)
                                reply.resize(sent_before_stall);
                            peer.send(reply);
                        }};
    const Handle handle{folder.path(), hasty_ms};
    const auto start = std::chrono::steady_clock::now();
    CHECK(same_bytes(resolve(handle, 9), {.error = ETIMEDOUT, .acm_status = -1}));
    CHECK(std::chrono::steady_clock::now() - start >= std::chrono::milliseconds{hasty_ms});
    CHECK(eventually([&] { return daemon.closed == 1; }));
    ibresolve_set_timeout(handle, patient_ms);
    CHECK(leads_to(resolve(handle, 10), 10));
}

TEST_CASE("the timeout covers the whole call, so a trickle cannot prolong it", "[faults]")
{
    const Folder folder;
    const Daemon daemon{folder, [](const Peer& peer, const Message& request) {
                            for (const uint8_t byte : right_reply(request)) {
                                if (send(peer.socket, &byte, 1, MSG_NOSIGNAL) != 1)
                                    return;
                                std::this_thread::sleep_for(std::chrono::milliseconds{30});
                            }
                        }};
    const Variable variable{"IBRESOLVE_TIMEOUT_MS", "200"}; // the trickle lasts under the default
    ibresolve* handle = nullptr;
    REQUIRE(ibresolve_open(&handle, folder.path()) == 0);
    CHECK(resolve(handle, 9).error == ETIMEDOUT);
    ibresolve_close(handle);
}

TEST_CASE("a daemon that accepts nobody cannot block connect()", "[faults]")
{
    const Folder folder;
    sockaddr_un name{.sun_family = AF_UNIX};
    (folder / socket_file).copy(name.sun_path, sizeof(name.sun_path) - 1);
    const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    REQUIRE(bind(listener, reinterpret_cast<sockaddr*>(&name), sizeof(name)) == 0);
    REQUIRE(listen(listener, 0) == 0);
    const Handle handle{folder.path(), hasty_ms};
    for (int i = 0; i < 3; ++i) // the first fills the backlog
        CHECK(resolve(handle, 9).error == ETIMEDOUT);
    close(listener);
}

TEST_CASE("a restart costs no lookup and raises no SIGPIPE", "[faults]")
{
    const Options options{.socket = GENERATE(as<const char*>{}, socket_file, nullptr)};
    const Folder folder;
    const Handle handle{folder.path()};
    std::optional<Daemon> daemon;
    for (uint16_t lid = 1; lid < 4; ++lid) {
        daemon.emplace(folder, answer, options);
        CHECK(leads_to(resolve(handle, lid), lid));
    }
    daemon.reset();
    CHECK(same_bytes(resolve(handle, 9), {.error = ECONNREFUSED, .acm_status = -1}));
}

TEST_CASE("a hang-up in mid-request is retried once", "[faults]")
{
    std::atomic<int> hang_ups = 1;
    const Folder folder;
    const Daemon daemon{folder, [&](const Peer& peer, const Message& request) {
                            hang_ups-- > 0 ? peer.hang_up() : answer(peer, request);
                        }};
    CHECK(leads_to(resolve(Handle{folder.path()}, 9), 9));
    hang_ups = 100;
    CHECK(resolve(Handle{folder.path()}, 9).error == ECONNRESET);
    CHECK(daemon.connections == 4);
}
