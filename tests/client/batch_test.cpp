// SPDX-License-Identifier: MIT
// ibresolve_batch() against the scripted daemon.
#include "fake_table.hpp"
#include "helpers.hpp"

#include <algorithm>

using namespace fake;
using ibr::acm::Status;

namespace {

// Item N asks for LID N + 1.
struct Batch {
    explicit Batch(size_t count) : results(count), reports(count)
    {
        for (size_t i = 0; i < count; ++i)
            requests.push_back(request_for(static_cast<uint16_t>(i + 1)));
    }

    int run(ibresolve* handle)
    {
        const auto report = [](void* context, size_t index) {
            auto& batch = *static_cast<Batch*>(context);
            ++batch.reports[index];
            return batch.on_progress(index) ? 0 : 1;
        };
        return ibresolve_batch(handle, requests.data(), results.data(), results.size(), report,
                               this);
    }

    [[nodiscard]] size_t right() const
    {
        size_t count = 0;
        for (size_t i = 0; i < results.size(); ++i)
            count += leads_to(results[i], static_cast<uint16_t>(i + 1)) && reports[i] == 1 ? 1 : 0;
        return count;
    }

    [[nodiscard]] long failed_with(int error) const
    {
        return std::ranges::count(results, error, &ibresolve_result::error);
    }

    std::vector<ibresolve_request> requests;
    std::vector<ibresolve_result> results;
    std::vector<int> reports;
    std::function<bool(size_t)> on_progress = [](size_t) { return true; };
};

} // namespace

TEST_CASE("50,000 requests fill both socket buffers and do not deadlock", "[batch]")
{
    const Folder folder;
    const Daemon daemon{folder, [](const Peer& peer, const Message& request) {
                            const int smallest = 1;
                            if (lid_asked(request) == 1)
                                setsockopt(peer.socket, SOL_SOCKET, SO_SNDBUF, &smallest,
                                           sizeof(smallest));
                            answer(peer, request);
                        }};
    Batch batch{50'000};
    CHECK(batch.run(Handle{folder.path()}) == 0);
    CHECK(batch.right() == 50'000);
    CHECK(daemon.connections == 1);
}

TEST_CASE("1,024 requests are in flight at once, and answered in any order", "[batch]")
{
    const Folder folder;
    const Daemon daemon{folder,
                        answer_in_reverse(1024),
                        {.socket = GENERATE(as<const char*>{}, ibr::acm::socket_file, nullptr)}};
    Batch batch{2048};
    CHECK(batch.run(Handle{folder.path()}) == 0);
    CHECK(batch.right() == 2048);
}

TEST_CASE("each item has its own outcome, from either daemon", "[batch]")
{
    const Folder folder;
    const Daemon daemon{folder,
                        [](const Peer& peer, const Message& request) {
                            peer.send(lid_asked(request) == 3 ? reply_to(request, Status::no_data)
                                                              : right_reply(request));
                        },
                        {.ibacm = GENERATE(false, true)}};
    Table table{folder};
    table.put(7);
    table.publish();
    Batch batch{200};
    batch.requests[4].destination = {};
    CHECK(batch.run(Handle{folder.path()}) == ENODATA);
    CHECK(batch.right() == 198);
    CHECK(batch.results[2].acm_status == 3);
    CHECK(batch.results[4].error == EDESTADDRREQ);
    CHECK(batch.results[6].flags == IBRESOLVE_RESULT_FROM_TABLE);
    CHECK(daemon.requests == 198);
    CHECK(daemon.connections == 1);
}

TEST_CASE("a broken pipeline is resumed, and in the end given up", "[batch]")
{
    const Folder folder;
    const bool duplicates = GENERATE(false, true);
    const Daemon daemon{folder, [&](const Peer& peer, const Message& request) {
                            char next = 0;
                            const bool pipelined =
                                recv(peer.socket, &next, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
                            answer(peer, request);
                            if (pipelined)
                                duplicates ? answer(peer, request) : peer.hang_up();
                        }};
    Batch batch{300};
    CHECK(batch.run(Handle{folder.path()}) == 0);
    CHECK(batch.right() == 300);
    CHECK(daemon.connections == 3);
}

TEST_CASE("a lookup that stalls fails alone", "[batch]")
{
    const Folder folder;
    const Daemon daemon{folder,
                        [](const Peer& peer, const Message& request) {
                            if (lid_asked(request) != 3)
                                answer(peer, request);
                        },
                        {.ibacm = GENERATE(false, true)}};
    Batch batch{10};
    CHECK(batch.run(Handle{folder.path(), 2000}) == ETIMEDOUT);
    CHECK(batch.right() == 9);
}

TEST_CASE("a daemon that hangs costs a batch two timeouts, not one for each item", "[batch]")
{
    const Folder folder;
    Daemon daemon{folder, answer, {.ibacm = GENERATE(false, true)}};
    const Handle handle{folder.path()};
    Batch batch{50'000};
    batch.on_progress = [&](size_t) {
        daemon.frozen = true;
        return ibresolve_set_timeout(handle, hasty_ms) == 0;
    };
    CHECK(batch.run(handle) == ETIMEDOUT);
    CHECK(batch.right() + batch.failed_with(ETIMEDOUT) == 50'000);
    CHECK(std::ranges::count(batch.reports, 1) == 50'000);
    CHECK(eventually([&] { return daemon.closed == 2; }));
    CHECK(daemon.probes == 2);
}

TEST_CASE("the timeout starts again with each reply", "[batch]")
{
    const Folder folder;
    const Daemon daemon{folder, [](const Peer& peer, const Message& request) {
                            std::this_thread::sleep_for(std::chrono::milliseconds{25});
                            answer(peer, request);
                        }};
    Batch batch{100};
    CHECK(batch.run(Handle{folder.path(), 2000}) == 0);
}

TEST_CASE("the callback can end a batch, whose replies then reach nobody", "[batch]")
{
    const Folder folder;
    const Daemon daemon{folder, answer, {.ibacm = GENERATE(false, true)}};
    const Handle handle{folder.path()};
    Batch batch{5000};
    batch.on_progress = [](size_t index) { return index < 9; };
    CHECK(batch.run(handle) == ECANCELED);
    CHECK(batch.right() == 10);
    CHECK(batch.failed_with(ECANCELED) == 4990);
    CHECK(std::ranges::count(batch.reports, 0) == 4990);
    CHECK(leads_to(resolve(handle, 6000), 6000));
}

TEST_CASE("a batch that is ended leaves ibacm no request to answer", "[batch]")
{
    const Folder folder;
    const Daemon daemon{folder, answer, {.ibacm = true}};
    Batch batch{100};
    batch.on_progress = [](size_t index) { return index < 9; };
    CHECK(batch.run(Handle{folder.path()}) == ECANCELED);
    REQUIRE(eventually([&] { return daemon.closed == 1; }));
    CHECK(daemon.requests == 10);
}

TEST_CASE("without a daemon every item says so", "[batch]")
{
    const Folder folder;
    const Handle handle{folder.path()};
    Batch batch{3};
    CHECK(batch.run(handle) == ECONNREFUSED);
    CHECK(batch.failed_with(ECONNREFUSED) == 3);
    CHECK(ibresolve_batch(handle, nullptr, nullptr, 0, nullptr, nullptr) == 0);
}
