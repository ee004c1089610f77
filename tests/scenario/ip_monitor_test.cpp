// SPDX-License-Identifier: MIT
// The daemon's IpMonitor, with dumps that the test supplies.
#include "ip_monitor.hpp"
#include "support.hpp"

#include <climits>
#include <condition_variable>
#include <deque>

namespace ibr::scenario {
namespace {

using NetworkDump = std::optional<NetworkState>;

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

// Each neighbour is a node's IP address, and the node whose GID it has.
NetworkDump dump_with(const Address& own_address,
                      const std::map<size_t, size_t>& neighbours = {{5, 5}})
{
    NetworkState state;
    state.apply({.body = route::Link{ipoib_index, "ib0", gid_of(0).guid, default_pkey}});
    state.apply({.body = route::LocalAddress{ipoib_index, own_address, 16}});
    for (const auto& [ip, node] : neighbours)
        state.apply({.body = route::Neighbour{ipoib_index, ip_of(ip),
                                              route::Neighbour::State::confirmed, gid_of(node)}});
    return state;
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

TEST_CASE("a netlink dump adds, changes and removes neighbours, and leaves the others alone")
{
    World world;
    EventLoop loop;
    Background background(loop);
    const auto dumps = std::make_shared<Dumps>();
    dumps->give(dump_with(ip_of(100), {{1, 1}, {3, 3}, {4, 4}, {5, 5}, {9, 9}}));
    IpMonitor monitor(loop, background, world.core, [dumps] { return dumps->take(); });

    monitor.request_dump();
    dumps->give(dump_with(ip_of(100), {{2, 2}, {4, 4}, {5, 6}}));
    const auto& cached = world.core.addresses().cache().answers();
    while (cached.size() == 5)
        loop.turn([] {});
    std::map<Address, Gid> known;
    for (const auto& [key, entry] : cached)
        known.emplace(key.address, entry.value);
    CHECK(known == std::map<Address, Gid>{
                       {ip_of(2), gid_of(2)}, {ip_of(4), gid_of(4)}, {ip_of(5), gid_of(6)}});
    CHECK_FALSE(world.core.take_invalidations().addresses.contains(ip_of(4)));
}

} // namespace ibr::scenario
