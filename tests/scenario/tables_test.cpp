// SPDX-License-Identifier: MIT
// When one table query replaces single ones, and what happens if it fails.
#include "launch.hpp"
#include "support.hpp"

using namespace ibr;
using namespace ibr::scenario;
using Mode = Request::Mode;

namespace {

template <typename Kind>
auto losing()
{
    return
        [](const SaSend& send) { return Fate{.lost = std::holds_alternative<Kind>(send.query)}; };
}

} // namespace

TEST_CASE("a burst earns a table at an eighth of the subnet")
{
    World world(Subnet(4096));
    SECTION("not below")
    {
        CHECK(burst(world, 511) == 511);
        CHECK(world.queries<sa::GetPathTable>() == 0);
    }
    SECTION("all at once")
    {
        CHECK(burst(world, 4095) == 4095);
        CHECK(world.queries<sa::GetPathTable>() == 1);
        CHECK(world.queries() == 0);
    }
    SECTION("however slowly it comes")
    {
        for (size_t node = 1; node <= 550; ++node) {
            REQUIRE(world.resolve(path_to(node)));
            world.run_for(1s);
        }
        CHECK(world.queries<sa::GetPathTable>() == 1);
        CHECK(world.queries() <= 512);
    }
}

TEST_CASE("outside the default partition it takes half of the subnet")
{
    World world(Subnet(4096));
    const size_t count = GENERATE(2047, 2048);
    for (size_t node = 1; node <= count; ++node)
        world.submit(path_to(node, {.pkey = storage_pkey}));
    world.run_for(1s);
    CHECK(world.queries<sa::GetPathTable>() == (count == 2048 ? 1 : 0));
}

TEST_CASE("a launch in which every node earns a table keeps the SA's queue short")
{
    const LaunchPlan plan{.nodes = 4'000, .sample = 500};
    const double one_table_each = 4'000.0 * 4'000 * plan.row_us / 1e6;
    const LaunchResult result = simulate_launch(plan);
    REQUIRE(result.finished);
    CHECK(result.longest_wait_seconds < 2);
    CHECK(result.tables == 4'000);
    CHECK(result.seconds < 3 * one_table_each);
}

TEST_CASE("a small job on a huge fabric gets no table, however often it asks")
{
    Subnet subnet(40'000);
    if (GENERATE(false, true))
        subnet.refused = {kind_index<sa::GetSwitchInfo>()};
    World world(subnet);
    for (int round = 0; round < 30; ++round) {
        for (size_t node = 1; node <= 256; ++node)
            world.submit(in_mode(Mode::query_sa, path_to(node)));
        world.run_for(100ms);
    }
    CHECK(world.queries() == 30 * 256);
    CHECK(world.queries<sa::GetPathTable>() == 0);
    CHECK(world.queries<sa::GetLink>() + world.queries<sa::GetSwitchInfo>() == 2);
}

TEST_CASE("single queries make up for a table that is cut, refused or lost")
{
    World world(Subnet(500));
    size_t singles = 499;
    SECTION("cut")
    {
        world.subnet.table_limit = 100;
        singles = 400;
    }
    SECTION("refused")
    {
        world.subnet.refused = {kind_index<sa::GetPathTable>()};
    }
    SECTION("lost")
    {
        world.fate = losing<sa::GetPathTable>();
    }
    CHECK(burst(world, 499) == 499);
    CHECK(world.queries() == singles);
    CHECK(world.queries<sa::GetPathTable>() == 1);
}

TEST_CASE("on a large subnet, only a prompt answer to a path query admits a table")
{
    World world(Subnet(4096), policy_with([](Policy& p) { p.request_timeout = 400ms; }));
    world.fate = always({.delay = 150ms});
    burst(world, 1000);
    world.run_for(5s);
    REQUIRE(world.queries<sa::GetSwitchInfo>() == 1);
    REQUIRE(world.queries<sa::GetPathTable>() == 0);

    world.fate = always({.busy = true});
    world.cancel(world.ask(path_to(2000)));
    world.run_for(5s);
    world.fate = always({});
    world.core.check_sa();
    world.run_for(1s);
    CHECK(world.queries<sa::GetPathTable>() == 0);

    CHECK(world.resolve(path_to(2001)));
    CHECK(world.queries<sa::GetPathTable>() == 1);
}

TEST_CASE("a table that an overloaded SA dropped or turned away is asked for again")
{
    World world(Subnet(500));
    world.fate = [fate = GENERATE(Fate{.lost = true}, Fate{.busy = true})](const SaSend& send) {
        return std::holds_alternative<sa::GetPathTable>(send.query) ? fate : Fate{};
    };
    burst(world, 100);
    world.run_for(30s);
    world.fate = always({});
    CHECK(world.resolve(path_to(200)));
    CHECK(burst(world, 499) == 499);
    CHECK(world.queries<sa::GetPathTable>() == 2);
    CHECK(world.queries() == 100);
}

TEST_CASE("a table does not undo a notice")
{
    World world(Subnet(100));
    world.fate = always({.delay = 10ms});
    world.after(25ms, [&] {
        REQUIRE(world.queries<sa::GetPathTable>() == 1);
        world.subnet.nodes[7].present = false;
        world.notice(7);
    });
    CHECK(burst(world, 99) == 98);
    CHECK(world.queries() == 1);
}
