// SPDX-License-Identifier: MIT
// Never a flooded SA: the window, the order of queries, and outages.
#include "support.hpp"

#include <utility>

using namespace ibr;
using namespace ibr::scenario;
using Mode = Request::Mode;

namespace {

bool is_prompt(const Outcome& outcome)
{
    return outcome && outcome.elapsed < 1ms;
}

} // namespace

TEST_CASE("the window grows with a healthy SA, and halves on a rise in delay, a loss or BUSY")
{
    World world(Subnet(1000),
                policy_with([](Policy& p) { p.sa = {.max_window = 16, .bulk = false}; }));
    CHECK(burst(world, 500) == 500);
    CHECK(world.queries() == 500);
    CHECK(world.port().scheduler().window() == 16);

    world.ask(path_to(599));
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
    CHECK(world.queries() < 3 * SaWindow::initial);
}

TEST_CASE("queries that nobody wants any more are not sent")
{
    World world;
    for (size_t node = 1; node <= 20; ++node)
        world.ask(path_to(node));
    for (World::Ticket ticket = 0; ticket < 20; ++ticket)
        world.cancel(ticket);
    world.run_for(5s);
    CHECK(world.queries() == SaWindow::initial);
    CHECK(world.outcomes.empty());

    burst(world, 20);
    world.run_for(9min);
    world.sent = {};
    burst(world, 20);
    world.port_event();
    world.run_for(5s);
    CHECK(world.queries() <= SaWindow::initial);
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

    world.sent = {};
    world.fate = always({});
    world.run_for(15s);
    CHECK(world.resolve(path_to(5)));
    CHECK(world.queries<sa::GetClassPortInfo>() == 1);
    CHECK(world.queries<sa::Join>() == 0);
}

TEST_CASE("however long the outage, a client that needs us finds its end in seconds")
{
    World world;
    world.resolve(path_to(5));
    lose_sa(world);
    world.run_for(12min);
    world.fate = always({});
    world.resolve(path_to(6));
    world.run_for(8s);
    CHECK(world.resolve(path_to(6)));
}

TEST_CASE("probes thin out in a long outage, and end when nothing depends on them")
{
    World world;
    const bool has_a_path = GENERATE(false, true);
    if (has_a_path)
        world.resolve(path_to(5));
    lose_sa(world);
    world.sent = {};
    world.run_for(has_a_path ? 14min : 20s);
    CHECK(world.port().scheduler().health() == SaHealth::down);
    CHECK(world.queries<sa::GetClassPortInfo>() < 60);
    world.run_for(3min);
    CHECK(world.core.next_deadline() == Time::max());

    // The next request finds out for itself.
    world.fate = always({});
    CHECK(world.resolve(path_to(5)).age < 1s);
    CHECK(log_lines(world, "does not answer") == 1);
    CHECK(log_lines(world, "answers again") == 1);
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
    CHECK(world.queries<sa::GetBulkPaths>() == 1);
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
