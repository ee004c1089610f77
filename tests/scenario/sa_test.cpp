// SPDX-License-Identifier: MIT
// Never a flooded SA: the window, the order of queries, outages and subscriptions.
#include "support.hpp"

using namespace ibr;
using namespace ibr::scenario;
using Mode = Request::Mode;

namespace {

bool is_prompt(const Outcome& outcome)
{
    return outcome && outcome.elapsed < 1ms;
}

} // namespace

TEST_CASE("the window grows with a healthy SA, and shrinks with delay, loss or BUSY")
{
    World world(Subnet(1000), without_bulk());
    CHECK(burst(world, 500) == 500);
    CHECK(world.queries() == 500);
    CHECK(world.port().scheduler().window() == 16);

    const Fate trouble = GENERATE(Fate{.delay = 100ms}, Fate{.lost = true}, Fate{.busy = true});
    world.fate = always(trouble);
    const auto ticket = world.ask(path_to(600));
    world.fate = always({});
    CHECK(world.await(ticket));
    CHECK(world.port().scheduler().window() == 8);
}

TEST_CASE("an SA that is always BUSY gets a trickle")
{
    World world(Subnet(1000), without_bulk());
    world.fate = always({.busy = true});
    CHECK(burst(world, 500) == 0);
    CHECK(world.queries() < 30);
}

TEST_CASE("a port rests between queries while the SA has a standing queue")
{
    World world(Subnet(1000), without_bulk());
    world.fate = always({.delay = 300ms});
    if (GENERATE(false, true))
        world.port_event(); // a new SM, which has never been fast
    burst(world, 500);
    // Two at a time without a rest would be 28 by the requests' deadline.
    CHECK(world.queries() < 16);

    world.fate = always({});
    CHECK(world.resolve(path_to(600)));
    CHECK(is_prompt(world.resolve(path_to(601))));
}

TEST_CASE("one stall brings no rest")
{
    World world;
    world.fate = always({.delay = 300ms});
    CHECK(burst(world, 4) == 4);
    REQUIRE(world.port().scheduler().window() == SaWindow::minimum);
    world.fate = always({});
    CHECK(is_prompt(world.resolve(path_to(5))));
}

TEST_CASE("a window of one still retries and prefetches")
{
    World world(Subnet(8), policy_with([](Policy& p) { p.sa.max_window = 1; }));
    world.fate = [first = true](const SaSend&) mutable {
        return Fate{.lost = std::exchange(first, false)};
    };
    CHECK(world.resolve(path_to(1)));
    world.ask(in_mode(Mode::nodelay, path_to(2)));
    world.run_for(1ms);
    CHECK(world.resolve(in_mode(Mode::nodelay, path_to(2))));
}

TEST_CASE("a client waits behind neither prefetches nor another owner's backlog")
{
    World world(Subnet(2000), without_bulk());
    const Mode backlog = GENERATE(Mode::nodelay, Mode::normal);
    for (size_t node = 1; node <= 1000; ++node)
        world.submit(in_mode(backlog, path_to(node)));
    world.turn();
    // Whether it wants something new, or the very last of the backlog.
    CHECK(world.resolve(owned_by(Owner::kernel, path_to(GENERATE(1500, 1000)))));
    CHECK(world.queries() < 16);
}

TEST_CASE("queries that nobody wants any more are not sent")
{
    World world;
    for (size_t node = 1; node <= 20; ++node)
        world.ask(path_to(node));
    for (World::Ticket ticket = 0; ticket < 20; ++ticket)
        world.cancel(ticket);
    world.run_for(5s);
    CHECK(world.queries() == 4);
    CHECK(world.outcomes.empty());

    burst(world, 20);
    world.run_for(9min);
    world.sent = {};
    burst(world, 20);
    world.port_event();
    world.run_for(5s);
    CHECK(world.queries() < 8);
}

TEST_CASE("dead destinations do not delay live ones")
{
    World world(Subnet(64), without_bulk());
    world.fate = [](const SaSend& send) {
        const auto* get = std::get_if<sa::GetPath>(&send.query);
        return Fate{.lost = get && get->query.dgid <= gid_of(3)};
    };
    for (size_t node = 1; node <= 3; ++node)
        world.ask(path_to(node));
    for (size_t node = 10; node < 50; ++node) {
        CHECK(is_prompt(world.resolve(path_to(node))));
        world.run_for(100ms);
    }
    CHECK_FALSE(world.await(0));
    CHECK(world.port().scheduler().health() == SaHealth::up);
}

TEST_CASE("with the SA down, requests fail at once and spaced probes find its return")
{
    World world;
    lose_sa(world);
    world.sent = {};
    for (int i = 0; i < 600; ++i) {
        const Outcome outcome = world.resolve(path_to(5));
        REQUIRE((outcome.cause == Cause::sa_down && !outcome.id));
        world.run_for(100ms);
    }
    CHECK(world.queries() == 0);
    CHECK(world.queries<sa::GetClassPortInfo>() <= 15);

    world.subscriptions.clear();
    world.fate = always({});
    world.run_for(10s);
    CHECK(world.resolve(path_to(5)));
    CHECK(world.subscriptions.size() == 2);
}

TEST_CASE("subscriptions")
{
    World world;
    REQUIRE(world.subscriptions.size() == 2);

    SECTION("are renewed for a new SM, and then the port is silent")
    {
        world.subscriptions.clear();
        world.port_event();
        world.run_for(1s);
        CHECK(world.subscriptions.size() == 2);
        CHECK(world.core.next_deadline() == Time::max());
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
        world.core.configure(policy_with([](Policy& p) { p.sa.notices = false; }), {}, "");
        world.run_for(10ms);
        CHECK(world.subscriptions.empty());
    }
    SECTION("may be refused without harm")
    {
        world.subnet.refused = {kind_index<sa::Subscribe>()};
        world.port_event();
        world.run_for(1h);
        CHECK(world.resolve(path_to(5)));
        CHECK(world.queries<sa::Subscribe>() < 50);
    }
}

TEST_CASE("a flood of unknown destinations is bounded, and evicts and delays nothing")
{
    World world;
    world.resolve(path_to(1));
    size_t next = 1000;
    for (int round = 0; round < 3; ++round) {
        const auto flood = [&](Owner owner) {
            for (size_t i = 0; i < limits::prefetches; ++i)
                world.submit(owned_by(owner, in_mode(Mode::nodelay, path_to(next++))));
            return world.core.requests().prefetches();
        };
        CHECK(flood(Owner{100}) == limits::prefetches_per_owner);
        CHECK(flood(Owner{101}) == limits::prefetches);
        CHECK(is_prompt(world.resolve(owned_by(Owner::kernel, path_to(2 + round)))));
        world.run_for(1s);
    }
    CHECK(world.core.stats().dropped_prefetches == 3 * limits::prefetches);
    CHECK(world.port().paths().cache().failures().size() == limits::failures);
    CHECK(world.queries<sa::GetPathTable>() == 1);
    CHECK_FALSE(world.resolve(path_to(1)).id);
}

TEST_CASE("past the cap on requests comes a quick refusal")
{
    World world;
    for (size_t i = 0; i < limits::requests; ++i)
        world.submit(path_to(5));
    CHECK(world.resolve(path_to(6)).cause == Cause::overloaded);
    CHECK(world.port().scheduler().in_flight() == 1);
}
