// SPDX-License-Identifier: MIT
// The queue for event loops. The tests collect only when its descriptor is readable, so each one
// also shows that the descriptor wakes the program.
#include "fake_table.hpp"
#include "helpers.hpp"

#include <algorithm>
#include <csignal>
#include <deque>
#include <map>
#include <optional>
#include <poll.h>
#include <span>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/un.h>

using namespace fake;

namespace {

using Results = std::map<uint16_t, ibresolve_result>; // by the LID that was asked for

class TestQueue {
public:
    explicit TestQueue(ibresolve* handle, size_t capacity = 4096)
    {
        REQUIRE(ibresolve_queue_open(handle, capacity, &queue_) == 0);
        descriptor_ = ibresolve_queue_fd(queue_);
    }
    TestQueue(const TestQueue&) = delete;
    ~TestQueue() { ibresolve_queue_close(queue_); }

    operator ibresolve_queue*() const { return queue_; }

    uint64_t submit(uint16_t lid) { return submit(lid, request_for(lid)); }

    uint64_t submit(uint16_t lid, const ibresolve_request& request)
    {
        Submitted& submitted = submitted_.emplace_back(Submitted{lid});
        REQUIRE(ibresolve_queue_submit(queue_, &request, &submitted, &submitted.id) == 0);
        return submitted.id;
    }

    [[nodiscard]] bool is_readable(int timeout_ms = 0) const
    {
        pollfd target{.fd = descriptor_, .events = POLLIN};
        return poll(&target, 1, timeout_ms) == 1;
    }

    size_t collect()
    {
        ibresolve_completion done[16];
        size_t count = std::size(done);
        REQUIRE(ibresolve_queue_collect(queue_, done, &count) == 0);
        for (const ibresolve_completion& completion : std::span{done, count}) {
            const auto* submitted = static_cast<const Submitted*>(completion.cookie);
            REQUIRE(completion.id == submitted->id);
            REQUIRE(results.emplace(submitted->lid, completion.result).second);
        }
        return count;
    }

    void wait_for(size_t result_count)
    {
        while (results.size() < result_count) {
            REQUIRE(is_readable(patient_ms));
            collect();
        }
    }

    // For a condition that another thread brings about.
    template <typename Condition>
    void run_until(Condition condition)
    {
        REQUIRE(eventually([&] {
            if (is_readable())
                collect();
            return condition();
        }));
    }

    [[nodiscard]] size_t right() const
    {
        return std::ranges::count_if(
            results, [](const auto& result) { return leads_to(result.second, result.first); });
    }

    [[nodiscard]] bool failed_with(uint16_t lid, int error) const
    {
        return same_bytes(results.at(lid), {.error = error, .acm_status = -1});
    }

    Results results;

private:
    struct Submitted {
        uint16_t lid;
        uint64_t id = 0;
    };

    ibresolve_queue* queue_ = nullptr;
    int descriptor_ = -1;
    std::deque<Submitted> submitted_;
};

// Keeps back the reply for LID 9, and sends it just before the reply for LID 20.
void answer_9_late(const Peer& peer, const Message& request)
{
    thread_local Bytes held;
    if (lid_asked(request) == 9) {
        held = right_reply(request);
        return;
    }
    if (lid_asked(request) == 20)
        peer.send(held);
    answer(peer, request);
}

// A listener that accepts nobody, and whose backlog is full.
class FullBacklog {
public:
    FullBacklog(const Folder& folder, int family)
        : listener(socket(family, SOCK_STREAM, 0)), filler_(socket(family, SOCK_STREAM, 0))
    {
        sockaddr_un local{.sun_family = AF_UNIX};
        sockaddr_in tcp{.sin_family = AF_INET, .sin_addr = {htobe32(INADDR_LOOPBACK)}};
        where = folder / "socket";
        where.copy(local.sun_path, sizeof(local.sun_path) - 1);
        auto* name = family == AF_UNIX ? reinterpret_cast<sockaddr*>(&local)
                                       : reinterpret_cast<sockaddr*>(&tcp);
        socklen_t size = family == AF_UNIX ? sizeof(local) : sizeof(tcp);
        REQUIRE(bind(listener, name, size) == 0);
        REQUIRE(getsockname(listener, name, &size) == 0);
        REQUIRE(listen(listener, 0) == 0);
        REQUIRE(connect(filler_, name, size) == 0);
        pollfd queued{.fd = listener, .events = POLLIN};
        REQUIRE(poll(&queued, 1, patient_ms) == 1);
        if (family == AF_INET)
            where = "127.0.0.1:" + std::to_string(be16toh(tcp.sin_port));
    }
    FullBacklog(const FullBacklog&) = delete;
    ~FullBacklog()
    {
        close(listener);
        close(filler_);
    }

    int listener;
    std::string where;

private:
    int filler_;
};

} // namespace

TEST_CASE("a queue has 1,024 requests in flight, and takes replies in any order", "[queue]")
{
    const Folder folder;
    const Daemon daemon{folder,
                        answer_in_reverse(1024),
                        {.socket = GENERATE(as<const char*>{}, ibr::acm::socket_file, nullptr)}};
    const Handle handle{folder.path()};
    TestQueue queue{handle};
    for (uint16_t lid = 1; lid <= 3072; ++lid)
        queue.submit(lid);
    queue.wait_for(3072);
    CHECK(queue.right() == 3072);
    CHECK(daemon.connections == 1);
    CHECK_FALSE(queue.is_readable(hasty_ms));
}

TEST_CASE("a queue wakes up when a full socket has room again", "[queue]")
{
    const Folder folder;
    std::atomic<bool> reading = false;
    const Daemon daemon{folder, [&](const Peer& peer, const Message& request) {
                            eventually([&] { return reading.load(); });
                            if (lid_asked(request) == 1024)
                                answer(peer, request);
                        }};
    const Handle handle{folder.path(), 2 * patient_ms};
    TestQueue queue{handle};
    queue.submit(1);
    queue.run_until([&] { return daemon.requests == 1; });
    // Each of these is a send of its own, and a Unix socket holds only a few hundred.
    for (uint16_t lid = 2; lid <= 1024; ++lid)
        queue.submit(lid);
    CHECK_FALSE(queue.is_readable());
    reading = true;
    queue.wait_for(1);
    CHECK(leads_to(queue.results.at(1024), 1024));
}

TEST_CASE("a queue asks ibacm one request at a time, and gives QUERY_SA a source", "[queue]")
{
    const bool ibacm = GENERATE(false, true);
    std::atomic<int> sourceless = 0;
    const Folder folder;
    const Daemon daemon{folder,
                        [&](const Peer& peer, const Message& request) {
                            const ibr::acm::Record& record = request.records[0];
                            if (record.flags == ibr::acm::flag_query_sa &&
                                same_bytes(record.path.sgid, {}))
                                ++sourceless;
                            answer(peer, request);
                        },
                        {.ibacm = ibacm}};
    const Handle handle{folder.path()};
    TestQueue queue{handle};
    for (uint16_t lid = 1; lid < 200; ++lid)
        queue.submit(lid);
    ibv_path_record hint{.dlid = htobe16(200)};
    queue.submit(200, {.hint = &hint, .flags = IBRESOLVE_QUERY_SA});
    hint.dlid = htobe16(201); // the queue has its own copy
    queue.wait_for(200);
    CHECK(queue.right() == 200);
    CHECK(sourceless == (ibacm ? 0 : 1));
    CHECK(daemon.requests == (ibacm ? 201 : 200));
    CHECK(daemon.connections == 1);
}

TEST_CASE("answers from the shared table make the descriptor readable at once", "[queue]")
{
    const Folder folder;
    Table table{folder};
    for (uint16_t lid = 1; lid <= 20; ++lid)
        table.put(lid);
    table.publish();
    const Handle handle{folder.path()};
    TestQueue queue{handle};
    CHECK_FALSE(queue.is_readable());
    for (uint16_t lid = 1; lid <= 20; ++lid)
        queue.submit(lid);
    CHECK(queue.is_readable());
    CHECK(queue.collect() == 16);
    CHECK(queue.is_readable());
    CHECK(queue.collect() == 4);
    CHECK_FALSE(queue.is_readable());
    CHECK(queue.right() == 20);
    CHECK(queue.results.at(7).flags == IBRESOLVE_RESULT_FROM_TABLE);
}

TEST_CASE("a cancelled request has no completion", "[queue]")
{
    const Folder folder;
    Daemon daemon{folder, answer_9_late};
    Table table{folder};
    table.put(7);
    table.publish();
    const Handle handle{folder.path()};
    TestQueue queue{handle, 1};
    uint64_t id = 0;
    int requests = 1;
    SECTION("before it is sent")
    {
        id = queue.submit(8); // it waits for the probe's reply
    }
    SECTION("after it is sent")
    {
        id = queue.submit(9);
        queue.run_until([&] { return daemon.requests == 1; });
        ++requests;
    }
    SECTION("after it has finished")
    {
        id = queue.submit(7);
        REQUIRE(queue.is_readable());
    }
    CHECK(ibresolve_queue_cancel(queue, id) == 0);
    CHECK(ibresolve_queue_cancel(queue, id) == ENOENT);

    // This request takes the same room, and must get neither the old ID nor the old reply.
    const uint64_t next = queue.submit(20);
    CHECK(ibresolve_queue_cancel(queue, id) == ENOENT);
    queue.wait_for(1);
    CHECK(leads_to(queue.results.at(20), 20));
    CHECK(ibresolve_queue_cancel(queue, next) == ENOENT);
    CHECK_FALSE(queue.is_readable());
    CHECK(daemon.requests == requests);
    CHECK(daemon.connections == 1);
}

TEST_CASE("after a cancel, ibacm may finish its reply before it gets the next request", "[queue]")
{
    const Folder folder;
    std::atomic<bool> released = false;
    std::atomic<bool> overtaken = false;
    const Daemon daemon{folder,
                        [&](const Peer& peer, const Message& request) {
                            eventually([&] { return released.load(); });
                            char next = 0;
                            if (recv(peer.socket, &next, 1, MSG_PEEK | MSG_DONTWAIT) >= 0)
                                overtaken = true;
                            answer(peer, request);
                        },
                        {.ibacm = true}};
    const Handle handle{folder.path()};
    TestQueue queue{handle};
    const uint64_t id = queue.submit(9);
    queue.run_until([&] { return daemon.requests == 1; });
    CHECK(ibresolve_queue_cancel(queue, id) == 0);
    queue.submit(10);
    released = true;
    queue.wait_for(1);
    CHECK(leads_to(queue.results.at(10), 10));
    CHECK_FALSE(overtaken);
}

TEST_CASE("a request times out alone, and its late reply is ignored", "[queue]")
{
    const Folder folder;
    const Daemon daemon{folder, [](const Peer& peer, const Message& request) {
                            if (lid_asked(request) != 1)
                                answer_9_late(peer, request);
                        }};
    const Handle handle{folder.path()};
    TestQueue queue{handle};
    queue.submit(1); // this one keeps the connection in use
    queue.run_until([&] { return daemon.requests == 1; });
    ibresolve_set_timeout(handle, 2000);
    queue.submit(9);
    ibresolve_set_timeout(handle, patient_ms);
    queue.submit(10);
    queue.wait_for(2);
    CHECK(queue.failed_with(9, ETIMEDOUT));
    queue.submit(20);
    queue.wait_for(3);
    CHECK(queue.right() == 2);
    CHECK(daemon.connections == 1);
}

TEST_CASE("a hung daemon times every request out, and is used again once it recovers", "[queue]")
{
    const Folder folder;
    Daemon daemon{folder, answer, {.ibacm = GENERATE(false, true)}};
    const Handle handle{folder.path()};
    TestQueue queue{handle};
    if (GENERATE(false, true)) { // the daemon hangs after it has answered the probe
        queue.submit(1);
        queue.wait_for(1);
        queue.results.clear();
    }
    daemon.frozen = true;
    ibresolve_set_timeout(handle, hasty_ms);
    const auto start = std::chrono::steady_clock::now();
    for (uint16_t lid = 1; lid <= 2000; ++lid)
        queue.submit(lid);
    queue.wait_for(2000);
    CHECK(std::chrono::steady_clock::now() - start >= std::chrono::milliseconds{hasty_ms});
    for (uint16_t lid = 1; lid <= 2000; ++lid)
        REQUIRE(queue.failed_with(lid, ETIMEDOUT));
    CHECK_FALSE(queue.is_readable(hasty_ms));
    CHECK(eventually([&] { return daemon.closed == daemon.connections; }));

    daemon.frozen = false;
    ibresolve_set_timeout(handle, patient_ms);
    queue.submit(3000);
    queue.wait_for(2001);
    CHECK(queue.right() == 1);
}

TEST_CASE("a reply that came in time is not lost because the program collects late", "[queue]")
{
    const Folder folder;
    const Daemon daemon{folder};
    const Handle handle{folder.path()};
    TestQueue queue{handle};
    queue.submit(1);
    queue.wait_for(1);
    ibresolve_set_timeout(handle, 1000);
    queue.submit(2);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{1};
    REQUIRE(eventually(
        [&] { return daemon.requests == 2 && std::chrono::steady_clock::now() > deadline; }));
    queue.wait_for(2);
    CHECK(queue.right() == 2);
}

TEST_CASE("requests in flight survive restarts, behind the same descriptor", "[queue]")
{
    const Options options{.socket = GENERATE(as<const char*>{}, ibr::acm::socket_file, nullptr)};
    const Folder folder;
    const Handle handle{folder.path()};
    TestQueue queue{handle};
    const int descriptor = ibresolve_queue_fd(queue);
    std::optional<Daemon> daemon;
    for (int round = 0; round < 3; ++round) {
        daemon.emplace(folder, ignore, options);
        for (int i = 1; i <= 10; ++i)
            queue.submit(round * 10 + i);
        queue.run_until([&] { return daemon->requests == 10; });
        daemon.emplace(folder, answer, options);
        queue.wait_for(round * 10 + 10);
    }
    CHECK(queue.right() == 30);
    CHECK(ibresolve_queue_fd(queue) == descriptor);
}

TEST_CASE("without a daemon each request completes with ECONNREFUSED", "[queue]")
{
    const Folder folder;
    const Handle handle{folder.path()};
    TestQueue queue{handle};
    queue.submit(1);
    queue.wait_for(1);
    CHECK(queue.failed_with(1, ECONNREFUSED));
    {
        const Daemon daemon{folder, ignore};
        queue.submit(2);
        queue.run_until([&] { return daemon.requests == 1; });
    }
    queue.wait_for(2);
    CHECK(queue.failed_with(2, ECONNREFUSED));
    CHECK_FALSE(queue.is_readable(hasty_ms));
}

TEST_CASE("a request that makes the daemon hang up fails alone", "[queue]")
{
    const Folder folder;
    const Daemon daemon{folder, [](const Peer& peer, const Message& request) {
                            thread_local bool hung_up = false;
                            hung_up = hung_up || lid_asked(request) == 5;
                            hung_up ? peer.hang_up() : answer(peer, request);
                        }};
    const Handle handle{folder.path()};
    TestQueue queue{handle};
    for (uint16_t lid = 1; lid <= 10; ++lid)
        queue.submit(lid);
    queue.wait_for(10);
    CHECK(queue.failed_with(5, ECONNRESET));
    CHECK(queue.right() == 9);
}

TEST_CASE("a full backlog does not block a submit", "[queue]")
{
    const Folder folder;
    const FullBacklog backlog{folder, GENERATE(AF_UNIX, AF_INET)};
    const Handle handle{backlog.where.c_str(), hasty_ms};
    TestQueue queue{handle};
    queue.submit(1);
    queue.wait_for(1);
    CHECK(queue.failed_with(1, ETIMEDOUT));
    CHECK_FALSE(queue.is_readable(hasty_ms));

    // Only this thread can make room, so a submit that waited for it would time out.
    ibresolve_set_timeout(handle, patient_ms);
    queue.submit(2);
    close(accept(backlog.listener, nullptr, nullptr));
    pollfd arrival{.fd = backlog.listener, .events = POLLIN};
    queue.run_until([&] { return poll(&arrival, 1, 0) == 1; });
    const Peer peer{accept(backlog.listener, nullptr, nullptr)};
    for (const bool is_probe : {true, false}) {
        Message request{};
        queue.run_until(
            [&] { return recv(peer.socket, &request, sizeof(request), MSG_DONTWAIT) > 0; });
        peer.send(is_probe ? reply_to(request, ibr::acm::Status::success) : right_reply(request));
    }
    queue.wait_for(2);
    CHECK(queue.right() == 1);
    close(peer.socket);
}

TEST_CASE("an idle queue stays quiet, even if a child holds its dead socket", "[queue]")
{
    const Folder folder;
    std::optional<Daemon> daemon{std::in_place, folder};
    const Handle handle{folder.path()};
    TestQueue queue{handle};
    queue.submit(1);
    queue.wait_for(1);
    CHECK_FALSE(queue.is_readable(hasty_ms));

    const pid_t child = fork();
    if (child == 0)
        _exit(pause());
    REQUIRE(child > 0);
    daemon.reset();
    CHECK(queue.is_readable(patient_ms));
    CHECK(queue.collect() == 0);
    CHECK_FALSE(queue.is_readable(hasty_ms));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
}

TEST_CASE("the descriptor works with edge-triggered epoll", "[queue]")
{
    const Folder folder;
    const Daemon daemon{folder, answer, {.ibacm = GENERATE(false, true)}};
    const Handle handle{folder.path()};
    TestQueue queue{handle};
    const int loop = epoll_create1(0);
    epoll_event event{.events = EPOLLIN | EPOLLET};
    REQUIRE(epoll_ctl(loop, EPOLL_CTL_ADD, ibresolve_queue_fd(queue), &event) == 0);
    for (uint16_t lid = 1; lid <= 2000; ++lid)
        queue.submit(lid);
    while (queue.results.size() < 2000) {
        REQUIRE(epoll_wait(loop, &event, 1, patient_ms) == 1);
        while (queue.collect() == 16) {
        }
    }
    CHECK(queue.right() == 2000);
    close(loop);
}

TEST_CASE("a child cannot use or disturb its parent's queue, but can open its own", "[queue]")
{
    const Folder folder;
    const Daemon daemon{folder, answer_9_late};
    const Handle handle{folder.path()};
    TestQueue queue{handle};
    const uint64_t id = queue.submit(9);
    queue.run_until([&] { return daemon.requests == 1; });
    CHECK(holds_in_child([&] {
        const ibresolve_request request = request_for(11);
        ibresolve_completion done{};
        size_t count = 1;
        if (ibresolve_queue_submit(queue, &request, nullptr, nullptr) != ECHILD ||
            ibresolve_queue_collect(queue, &done, &count) != ECHILD ||
            ibresolve_queue_cancel(queue, id) != ECHILD || ibresolve_queue_fd(queue) != -1)
            return false;
        ibresolve_queue_close(queue);

        ibresolve_queue* own = nullptr;
        if (ibresolve_queue_open(handle, 1, &own) != 0 ||
            ibresolve_queue_submit(own, &request, nullptr, nullptr) != 0)
            return false;
        pollfd target{.fd = ibresolve_queue_fd(own), .events = POLLIN};
        while (count == 0 && poll(&target, 1, patient_ms) == 1) {
            count = 1;
            ibresolve_queue_collect(own, &done, &count);
        }
        return leads_to(done.result, 11);
    }));
    queue.submit(20);
    queue.wait_for(2);
    CHECK(queue.right() == 2);
    CHECK(daemon.connections == 2);
}

TEST_CASE("a queue shares the handle's idle connections, and leaks no descriptor", "[queue]")
{
    const std::set<int> before = open_descriptors();
    {
        const Folder folder;
        const Daemon daemon{folder, answer_9_late};
        const Handle handle{folder.path()};
        CHECK(leads_to(resolve(handle, 1), 1));
        {
            TestQueue queue{handle};
            queue.submit(2);
            queue.wait_for(1);
        }
        {
            TestQueue queue{handle};
            queue.submit(9);
            queue.run_until([&] { return daemon.requests == 3; });
        }
        CHECK(daemon.connections == 1);
        // The connection that was still owed a reply is not used again.
        CHECK(eventually([&] { return daemon.closed == 1; }));
        CHECK(leads_to(resolve(handle, 20), 20));
    }
    CHECK(open_descriptors() == before);
}

TEST_CASE("a queue keeps clear of the standard streams, and reports a lack of descriptors",
          "[queue]")
{
    const Folder folder;
    const Handle handle{folder.path()};
    CHECK(holds_in_child([&] {
        close(0);
        ibresolve_queue* queue = nullptr;
        const rlimit none{};
        return ibresolve_queue_open(handle, 1, &queue) == 0 && fcntl(0, F_GETFD) == -1 &&
               setrlimit(RLIMIT_NOFILE, &none) == 0 &&
               ibresolve_queue_open(handle, 1, &queue) == EMFILE && !queue;
    }));
}

TEST_CASE("a full queue and bad arguments are refused, with no completion", "[queue]")
{
    const Folder folder;
    const Handle handle{folder.path()};
    ibresolve_queue* none = nullptr;
    CHECK(ibresolve_queue_open(handle, 0, &none) == EINVAL);
    CHECK(ibresolve_queue_open(handle, IBRESOLVE_QUEUE_MAX_CAPACITY + 1, &none) == EINVAL);
    CHECK(ibresolve_queue_open(nullptr, 1, &none) == EINVAL);
    CHECK(ibresolve_queue_fd(none) == -1);
    CHECK(ibresolve_queue_cancel(none, 1) == EINVAL);

    TestQueue queue{handle, 2};
    const ibresolve_request empty{};
    const ibresolve_request request = request_for(3);
    ibresolve_completion done;
    size_t no_room = 0;
    CHECK(ibresolve_queue_submit(queue, nullptr, nullptr, nullptr) == EINVAL);
    CHECK(ibresolve_queue_submit(queue, &empty, nullptr, nullptr) == EDESTADDRREQ);
    CHECK(ibresolve_queue_collect(queue, &done, &no_room) == EINVAL);
    CHECK(ibresolve_queue_cancel(queue, 0) == ENOENT);
    CHECK_FALSE(queue.is_readable());

    queue.submit(1);
    queue.submit(2);
    CHECK(ibresolve_queue_submit(queue, &request, nullptr, nullptr) == EAGAIN);
    CHECK(queue.collect() == 2);
    queue.submit(3);
    CHECK(queue.collect() == 1);
}
