// SPDX-License-Identifier: MIT
// The daemon's IpMonitor, with dumps that the test supplies.
#include "ip_monitor.hpp"
#include "support.hpp"

#include <condition_variable>
#include <deque>

namespace ibr::scenario {
namespace {

// A dump waits until the test gives it a result, as a real one waits for the kernel's lock.
class Dumps {
public:
    void give(NetworkDump dump)
    {
        const std::lock_guard lock(mutex_);
        results_.push_back(std::move(dump));
        given_.notify_all();
    }

    NetworkDump take()
    {
        std::unique_lock lock(mutex_);
        given_.wait(lock, [&] { return !results_.empty(); });
        NetworkDump dump = std::move(results_.front());
        results_.pop_front();
        return dump;
    }

private:
    std::mutex mutex_;
    std::condition_variable given_;
    std::deque<NetworkDump> results_;
};

// No real interface has this index, so the machine's own events do not concern it.
constexpr int ipoib_index = INT_MAX;

NetworkDump dump_with(const Address& own_address)
{
    return {{{.body = route::Link{ipoib_index, "ib0", gid_of(0).guid, default_pkey}},
             {.body = route::LocalAddress{ipoib_index, own_address, 16}},
             {.body = route::Neighbour{ipoib_index, ip_of(5), route::Neighbour::State::confirmed,
                                       gid_of(5)}}}};
}

} // namespace

TEST_CASE("an interrupted netlink dump leaves the interfaces and neighbours as they were")
{
    World world;
    EventLoop loop;
    Background background(loop);
    const auto dumps = std::make_shared<Dumps>();
    dumps->give(dump_with(ip_of(100)));
    IpMonitor monitor(loop, background, world.core, [dumps] { return dumps->take(); });
    const auto is_ours = [&](size_t node) {
        return !world.core.endpoints().owners(ip_of(node)).empty();
    };
    REQUIRE(is_ours(100));

    // This would never return if it dumped on the loop. After the failure it tries again by itself.
    monitor.request_dump();
    dumps->give(std::nullopt);
    dumps->give(dump_with(ip_of(101)));
    while (!is_ours(101)) {
        REQUIRE(is_ours(100));
        REQUIRE(world.core.addresses().cache().answers().size() == 1);
        loop.turn([] {});
    }
    CHECK_FALSE(is_ours(100));
}

} // namespace ibr::scenario
