// SPDX-License-Identifier: MIT
// When one bulk query replaces single ones, and what happens if it fails.
#include "launch.hpp"
#include "support.hpp"

using namespace ibr;
using namespace ibr::scenario;
using Mode = Request::Mode;

namespace {

// The single queries that go out while the subnet's size is being asked for.
constexpr size_t two_windows = 2 * SaWindow::initial;

size_t bulk_queries(const World& world)
{
    return world.queries<sa::GetLink>() + world.queries<sa::GetSwitchInfo>() +
           world.queries<sa::GetBulkPaths>();
}

} // namespace

TEST_CASE("a burst justifies a bulk query at an eighth of the subnet")
{
    World world(Subnet(4096));
    SECTION("not below")
    {
        CHECK(burst(world, 511) == 511);
        CHECK(world.queries<sa::GetBulkPaths>() == 0);
    }
    SECTION("all at once")
    {
        CHECK(burst(world, 4095) == 4095);
        CHECK(world.queries<sa::GetBulkPaths>() == 1);
        CHECK(world.queries() <= two_windows);
    }
    SECTION("however slowly it comes")
    {
        for (size_t node = 1; node <= 550; ++node) {
            REQUIRE(world.resolve(path_to(node)));
            world.run_for(1s);
        }
        CHECK(world.queries<sa::GetBulkPaths>() == 1);
        CHECK(world.queries() <= 512);
    }
}

TEST_CASE("no bulk query is asked for that would make OpenSM log an error for each port left out")
{
    const auto bulk_queries = [](const std::vector<Pkey>& pkeys, Path constraints) {
        World world(Subnet(500));
        PortInfo port = world.subnet.port_info();
        port.pkeys = pkeys;
        world.core.on_port_event(our_port);
        world.core.update_port(our_port, port);
        for (size_t node = 1; node < 500; ++node)
            world.submit(path_to(node, constraints));
        world.run_for(1s);
        return world.queries<sa::GetBulkPaths>();
    };
    constexpr Pkey limited{0x7fff};
    CHECK(bulk_queries({default_pkey, storage_pkey}, {.pkey = default_pkey}) == 1);
    CHECK(bulk_queries({limited}, {.pkey = limited}) == 1);
    CHECK(bulk_queries({default_pkey, storage_pkey}, {.pkey = storage_pkey}) == 0);
    CHECK(bulk_queries({limited, storage_pkey}, {.pkey = limited}) == 0);
    CHECK(bulk_queries({default_pkey}, {.sl = 1}) == 0);
}

TEST_CASE("the subnet's size is not asked for while the LIDs show that no bulk query would pay")
{
    World world(Subnet(4096));
    for (size_t node = 3000; node < 3300; ++node)
        REQUIRE(world.resolve(path_to(node)));
    CHECK(bulk_queries(world) == 0);
}

TEST_CASE("a good bulk query does not ban the next, and a useless one does")
{
    World world(Subnet(500));
    const bool is_cut = GENERATE(false, true);
    world.subnet.bulk_row_limit = is_cut ? 10 : SIZE_MAX;
    burst(world, 499);
    world.run_for(1s);
    world.sent = {};
    for (size_t node = 1; node < 500; ++node)
        world.submit(in_mode(Mode::query_sa, path_to(node)));
    world.run_for(1s);
    CHECK(world.queries<sa::GetBulkPaths>() == (is_cut ? 0 : 1));
    CHECK(world.queries() == (is_cut ? 499 : 0));
}

TEST_CASE("bulk queries that a live SA ignores stall no lookup, and stop until the SM changes")
{
    World world(Subnet(700));
    const size_t answered = GENERATE(as<size_t>{}, 0, 1, 2);
    if (answered == 0)
        world.fate = losing<sa::GetLink, sa::GetSwitchInfo, sa::GetBulkPaths>();
    else if (answered == 1)
        world.fate = losing<sa::GetSwitchInfo, sa::GetBulkPaths>();
    else
        world.fate = losing<sa::GetBulkPaths>();
    for (size_t node = 1; node < 700; ++node) {
        const Outcome outcome = world.resolve(path_to(node));
        REQUIRE((outcome && outcome.elapsed < 1ms));
        world.run_for(500ms);
    }
    CHECK(bulk_queries(world) <= 4);
    CHECK(log_lines(world, "ignores bulk") == 1);

    world.core.flush({}, {});
    world.sent = {};
    CHECK(burst(world, 699) == 699);
    CHECK(bulk_queries(world) == 0);

    world.fate = always({});
    world.port_event();
    CHECK(burst(world, 699) == 699);
    CHECK(world.queries<sa::GetBulkPaths>() == 1);
}

TEST_CASE("one lost bulk query does not end bulk queries")
{
    World world(Subnet(700));
    world.fate = losing<sa::GetBulkPaths>();
    burst(world, 300);
    world.run_for(30s);
    world.fate = always({});
    CHECK(burst(world, 699) == 699);
    CHECK(world.queries<sa::GetBulkPaths>() == 2);
    CHECK_FALSE(world.port().paths().bulk().is_ignored());
}

TEST_CASE("a burst is not held for a size query that gets no reply")
{
    World world(Subnet(700));
    world.fate = losing<sa::GetLink>();
    const Time start = world.now();
    CHECK(burst(world, 699) == 699);
    CHECK(world.now() - start < 20ms);
    world.run_for(10s);
    CHECK(world.port().paths().bulk().is_ignored());
}

TEST_CASE("a launch in which every node justifies a bulk query keeps the SA's queue short")
{
    const LaunchPlan plan{.nodes = 4'000, .sample = 500};
    const double one_bulk_query_each = 4'000.0 * 4'000 * plan.row_us / 1e6;
    const LaunchResult result = simulate_launch(plan);
    REQUIRE(result.finished);
    CHECK(result.longest_wait_seconds < 2);
    CHECK(result.bulk_queries == 4'000);
    CHECK(result.seconds < 3 * one_bulk_query_each);
}

TEST_CASE("a launch through the kernel costs the SA about as much as with no daemon, or less")
{
    const auto share = [](size_t nodes, size_t programs) {
        const LaunchResult result =
            simulate_launch({.nodes = nodes, .sample = 50, .programs = programs});
        REQUIRE(result.finished);
        return result.queries / static_cast<double>(nodes * (nodes - 1));
    };
    CHECK(share(1'000, 16) < 0.3);
    CHECK(share(10'000, 16) < 1.02);
}

TEST_CASE("a small job on a huge fabric gets no bulk query, however often it asks")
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
    CHECK(world.queries<sa::GetBulkPaths>() == 0);
    CHECK(world.queries<sa::GetLink>() + world.queries<sa::GetSwitchInfo>() == 2);
}

TEST_CASE("single queries make up for a bulk query that is cut, refused or lost")
{
    World world(Subnet(500));
    size_t singles = 499;
    SECTION("cut")
    {
        world.subnet.bulk_row_limit = 100;
        singles = 400;
    }
    SECTION("refused")
    {
        world.subnet.refused = {kind_index<sa::GetBulkPaths>()};
    }
    SECTION("lost")
    {
        world.fate = losing<sa::GetBulkPaths>();
    }
    CHECK(burst(world, 499) == 499);
    CHECK(world.queries() >= singles);
    CHECK(world.queries() <= std::min<size_t>(singles + two_windows, 499));
    CHECK(world.queries<sa::GetBulkPaths>() == 1);
}

TEST_CASE("on a large subnet, only a prompt answer to a path query admits a bulk query")
{
    World world(Subnet(4096), policy_with([](Policy& p) { p.request_timeout = 400ms; }));
    world.fate = always({.delay = 150ms});
    burst(world, 1000);
    world.run_for(5s);
    REQUIRE(world.queries<sa::GetSwitchInfo>() == 1);
    REQUIRE(world.queries<sa::GetBulkPaths>() == 0);

    world.fate = always({.busy = true});
    world.cancel(world.ask(path_to(2000)));
    world.run_for(5s);
    world.fate = always({});
    world.core.check_sa();
    world.run_for(1s);
    CHECK(world.queries<sa::GetBulkPaths>() == 0);

    CHECK(world.resolve(path_to(2001)));
    CHECK(world.queries<sa::GetBulkPaths>() == 1);
}

TEST_CASE("a bulk query that an overloaded SA dropped or turned away is asked for again")
{
    World world(Subnet(500));
    // Under load, path queries are lost too.
    world.fate = [fate = GENERATE(Fate{.lost = true}, Fate{.busy = true}),
                  sent = 0](const SaSend& send) mutable {
        return std::holds_alternative<sa::GetBulkPaths>(send.query) || ++sent == 50 ? fate : Fate{};
    };
    burst(world, 100);
    world.run_for(30s);
    world.fate = always({});
    world.sent = {};
    CHECK(world.resolve(path_to(200)));
    world.run_for(1ms);
    CHECK(burst(world, 499) == 499);
    CHECK(world.queries<sa::GetBulkPaths>() == 1);
    CHECK(world.queries() == 1);
}

TEST_CASE("a bulk query does not undo a notice")
{
    World world(Subnet(100));
    world.fate = always({.delay = 10ms});
    world.after(25ms, [&] {
        REQUIRE(world.queries<sa::GetBulkPaths>() == 1);
        world.subnet.nodes[99].present = false;
        world.notice(99);
    });
    CHECK(burst(world, 99) == 98);
    CHECK(world.outcomes.at(98).cause == Cause::no_path);
}
