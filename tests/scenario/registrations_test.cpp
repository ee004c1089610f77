// SPDX-License-Identifier: MIT
// What a port sends without being asked: joins, subscriptions, and the question about QoS.
#include "support.hpp"

#include <numeric>

using namespace ibr;
using namespace ibr::scenario;

namespace {

size_t all_queries(const World& world)
{
    return std::accumulate(world.sent.begin(), world.sent.end(), size_t{0});
}

} // namespace

TEST_CASE("by default a new SM gets two queries from a port, and no subscription")
{
    World world;
    world.port_event();
    world.run_for(24h);
    CHECK(world.queries<sa::GetClassPortInfo>() == 1);
    CHECK(world.queries<sa::Join>() == 1);
    CHECK(all_queries(world) == 2);
    CHECK(world.subscriptions.empty());
}

TEST_CASE("whatever a live SA does with a registration, an idle port falls silent")
{
    World world(Subnet(64), with_notices());
    const size_t kind = GENERATE(kind_index<sa::Join>(), kind_index<sa::Subscribe>(),
                                 kind_index<sa::GetClassPortInfo>());
    const auto only_that = [kind](Fate fate) {
        return [=](const SaSend& send) { return send.query.index() == kind ? fate : Fate{}; };
    };
    size_t most = 2;
    SECTION("refuses it")
    {
        world.subnet.refused = {kind};
    }
    SECTION("ignores it")
    {
        world.fate = only_that({.lost = true});
        most = 12;
    }
    SECTION("is always too busy for it")
    {
        world.fate = only_that({.busy = true});
        most = 20;
    }
    world.port_event();
    world.run_for(1h);
    CHECK(world.sent.at(kind) <= most);
    CHECK(world.core.next_deadline() == Time::max());
    CHECK(world.resolve(path_to(5)));

    world.subnet.refused.clear();
    world.fate = always({});
    world.port_event();
    world.run_for(2s);
    CHECK(world.core.memberships().size() == 1);
    CHECK(world.subscriptions.size() == 2);
}

TEST_CASE("a join that an outage swallowed is made up for")
{
    World world;
    world.fate = always({.lost = true});
    world.port_event();
    world.run_for(1h);
    world.fate = always({});
    world.run_for(15min);
    CHECK(world.core.memberships().size() == 1);
}

TEST_CASE("the question about QoS is repeated when a request needs its answer")
{
    World world;
    world.subnet.refused = {kind_index<sa::GetClassPortInfo>()};
    world.port_event();
    world.run_for(1h);
    world.subnet.refused.clear();
    world.resolve(path_to(5, {.pkey = default_pkey}));
    world.run_for(1ms);
    CHECK(world.port().session().supports_qos() == false);
}

TEST_CASE("a refused join blames the MTU and the rate only if the port lacks them")
{
    const unsigned rate = GENERATE(10'000U, 100'000U);
    World world(Subnet(8), policy_with([&](Policy& p) { p.multicast.min_rate_mbps = rate; }));
    world.subnet.refused = {kind_index<sa::Join>()};
    world.port_event();
    world.run_for(1h);
    CHECK(log_lines(world, "refuses to join") == 1);
    CHECK(log_lines(world, "min_rate") == (rate == 10'000 ? 0 : 1));
}

TEST_CASE("nodes that start one by one join together, whenever they were booted")
{
    std::set<Duration> wall_clock_times;
    for (int node = 0; node < 100; ++node) {
        const Duration wall_clock = 1'000'000s + 10ms * node + 1ms;
        const Time now{1h + 137ms * node};
        const Duration lead = wall_clock - now.time_since_epoch();
        FakeRoutes routes;
        Resolver core({}, routes, now, 1);
        core.set_wall_clock_lead(lead);
        core.configure({}, {}, "node0");
        core.update_port(our_port, Subnet(8).port_info());
        core.step();
        wall_clock_times.insert(
            core.ports().at(our_port).session().next_deadline().time_since_epoch() + lead);
    }
    CHECK(wall_clock_times == std::set<Duration>{1'000'000'500ms, 1'000'001s});
}

TEST_CASE("subscriptions")
{
    World world(Subnet(64), with_notices());
    REQUIRE(world.subscriptions.size() == 2);

    SECTION("are renewed for a new SM, and then the port is silent")
    {
        world.subscriptions.clear();
        world.port_event();
        world.run_for(1s);
        CHECK(world.subscriptions.size() == 2);
        CHECK(world.core.next_deadline() == Time::max());
    }
    SECTION("are renewed after an outage")
    {
        lose_sa(world);
        world.subscriptions.clear();
        world.fate = always({});
        world.run_for(10s);
        CHECK(world.subscriptions.size() == 2);
    }
    SECTION("are withdrawn on exit, even just after an event")
    {
        if (GENERATE(false, true))
            world.port_event();
        world.core.close();
        world.run_for(10ms);
        CHECK(world.subscriptions.empty());
        CHECK(world.core.is_closed());
    }
    SECTION("do not hold up the exit of a port that goes down")
    {
        world.fate = always({.lost = true});
        world.core.close();
        world.subnet.active = false;
        world.port_event();
        world.run_for(2s);
        CHECK(world.core.is_closed());
    }
    SECTION("are withdrawn when turned off")
    {
        world.core.configure({}, {}, "");
        world.run_for(10ms);
        CHECK(world.subscriptions.empty());
    }
}
