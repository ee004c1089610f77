// SPDX-License-Identifier: MIT
// Which leases a port takes, how long each lasts, and which cached paths each drops.
#include "map_world.hpp"

using namespace ibr;
using namespace ibr::scenario;

TEST_CASE("the map is off until the first offer, and after it is turned off")
{
    MapWorld world;
    CHECK(world.state() == "off");
    world.renew();
    CHECK(world.is_from_map(path_to(5)));
    CHECK(world.is_shared(path_to(5)));

    world.core.turn_map_off();
    CHECK(world.state() == "off");
    CHECK_FALSE(world.is_shared(path_to(5)));
    world.run_for(5min);
    CHECK(world.queries() == 0);
    CHECK_FALSE(world.is_from_map(path_to(5)));
}

TEST_CASE("a folder without a good lease is logged once, and does not end the lease in force")
{
    const MapVerdict bad{GENERATE(MapState::no_lease, MapState::bad_file, MapState::foreign),
                         "the reason"};
    MapWorld world;
    world.offer(bad);
    world.offer(bad);
    CHECK(world.map().state() == bad.state);
    CHECK(log_lines(world, "not using the fabric map: the reason") == 1);
    CHECK(world.is_right(path_to(5)));

    world.renew();
    world.offer(bad);
    CHECK(world.is_from_map(path_to(6)));
    world.run_for(30s);
    CHECK(world.map().state() == bad.state);
    CHECK(world.map().verdict().reason == "the reason");
}

TEST_CASE("no answer outlasts its lease, in the daemon or in the shared table")
{
    Policy policy;
    policy.paths.max_age = GENERATE(as<Duration>{}, 10min, 10s);
    const Duration longest = std::min<Duration>(ModelPublisher::duration, policy.paths.max_age);
    MapWorld world(Subnet(64), policy);
    const LeasedMap lease = world.survey();
    world.subnet.move(5);
    world.run_for(longest / 2); // the lease's time runs from the survey, and not from its arrival
    world.offer(lease);
    REQUIRE(world.is_from_map(path_to(5)));
    REQUIRE(world.is_shared(path_to(5)));

    world.run_for(longest / 2);
    world.offer(lease);
    CHECK(world.state() == "lapsed");
    CHECK(log_lines(world, "the lease has lapsed") == 1);
    CHECK(world.is_right(path_to(5)));
    world.renew();
    CHECK(world.is_from_map(path_to(6)));
}

TEST_CASE("nodes give up one lease at different times in its last fifth")
{
    std::set<Duration::rep> seconds;
    for (uint64_t seed = 1; seed <= 30; ++seed) {
        MapWorld world(Subnet(8), {}, seed);
        world.renew();
        seconds.insert((world.map().holder()->expiry() - world.now()) / 1s);
    }
    CHECK(seconds == std::set<Duration::rep>{24, 25, 26, 27, 28, 29});
}

TEST_CASE("when the lease lapses, the SA is asked only for what is then looked up")
{
    MapWorld world;
    world.renew();
    REQUIRE(burst(world, 63) == 63);
    world.sent = {};
    world.run_for(10min);
    CHECK(world.sent == decltype(world.sent){});

    CHECK(burst(world, 63) == 63);
    CHECK(world.queries<sa::GetBulkPaths>() == 1);
    CHECK(world.queries() < 63);
}

TEST_CASE("a lease from the future is refused, even when its time has come")
{
    MapWorld world;
    world.publisher.clock_error = 5s;
    const LeasedMap early = world.survey();
    world.offer(early);
    CHECK(world.state() == "wrong_clock");
    world.run_for(10s);
    world.offer(early);
    CHECK_FALSE(world.is_from_map(path_to(5)));

    world.publisher.clock_error = 900ms;
    world.renew();
    CHECK(world.state() == "in_use");
    CHECK(world.map().holder()->agreed_at() == world.now());
}

TEST_CASE("a node whose clock is far ahead takes no lease")
{
    MapWorld world;
    world.core.set_wall_clock_lead(1h);
    world.renew();
    CHECK(world.state() == "lapsed");
    CHECK(log_lines(world, "already 3600 s old") == 1);
    world.core.set_wall_clock_lead({});
    world.renew();
    CHECK(world.state() == "in_use");
}

TEST_CASE("an older lease neither replaces nor follows a later one")
{
    MapWorld world;
    const LeasedMap old = world.survey();
    world.subnet.move(5);
    world.renew();
    world.offer(old);
    CHECK(world.state() == "in_use");
    CHECK(world.is_right(path_to(5)));
    world.run_for(30s);
    world.offer(old);
    CHECK(world.state() == "replayed");
    world.renew();
    CHECK(world.state() == "in_use");
}

TEST_CASE("setting the node's clock back does not lengthen a lease")
{
    MapWorld world;
    const LeasedMap old = world.survey();
    world.run_for(2s);
    const LeasedMap last = world.survey();
    world.offer(last);
    world.run_for(20s);
    world.core.set_wall_clock_lead(-20s);
    if (GENERATE(false, true))
        world.offer(old); // from a second mirror
    world.offer(last);
    world.run_for(10s);
    CHECK(world.state() == "lapsed");
}

TEST_CASE(
    "after every clock is set back, the map returns, and what may have been missed is dropped")
{
    MapWorld world;
    world.renew();
    world.resolve(path_to_alias(5));
    world.core.set_wall_clock_lead(-1h);
    world.publisher.clock_error = -1h;
    world.renew();
    world.run_for(5min);
    CHECK(world.state() == "replayed");

    // A port has changed and changed back meanwhile, and is no longer listed.
    world.renew_with([](fabric::Lease& lease) { lease.generation += 2; });
    CHECK(world.state() == "in_use");
    CHECK(world.cached_paths() == 0);
}

TEST_CASE("after a gap in the leases, cached paths stay only if nothing has changed")
{
    const uint64_t missed = GENERATE(0, 2);
    MapWorld world;
    world.renew();
    world.resolve(path_to_alias(5));
    world.run_for(1min);
    world.renew_with([&](fabric::Lease& lease) { lease.generation += missed; });
    CHECK(world.cached_paths() == (missed == 0 ? 1 : 0));
}

TEST_CASE("the first lease drops the paths from before the last change, and keeps them out")
{
    MapWorld world;
    world.resolve(path_to_alias(5));
    const Snapshot::Port saved = world.core.save().at(0);
    world.subnet.move(5);
    world.run_for(2s);
    world.survey();
    world.run_for(2s);
    world.resolve(path_to_alias(6));
    world.renew();
    CHECK(world.cached_paths() == 1);
    CHECK(world.core.restore(saved) == 0U);
    CHECK(world.is_right(path_to_alias(5)));
}

TEST_CASE("a changed port loses its own paths alone, even if the map is withheld")
{
    MapWorld world;
    world.publisher.withheld = GENERATE("", "the engine is lash");
    world.renew();
    const std::array changed = {path_to(5), path_to_alias(5),
                                path_to_lid(world.subnet.nodes[5].lid)};
    const std::array others = {path_to(6), path_to_alias(6)};
    for (const Request& request : changed)
        world.resolve(request);
    for (const Request& request : others)
        world.resolve(request);

    SECTION("a new LID")
    {
        world.subnet.move(5);
    }
    SECTION("a departure")
    {
        world.subnet.nodes[5].present = false;
    }
    SECTION("a new MTU")
    {
        world.subnet.nodes[5].mtu = 3;
    }
    world.sent = {};
    world.renew();
    CHECK(world.queries() == 0);
    for (const Request& request : changed)
        CHECK(world.is_right(request));
    for (const Request& request : others)
        CHECK(world.is_shared(request));

    // A port that is still listed is no news.
    const size_t cached = world.cached_paths();
    world.renew();
    CHECK(world.cached_paths() == cached);
}

TEST_CASE("a port that comes back as it was is answered from the map again")
{
    MapWorld world;
    world.renew();
    world.subnet.nodes[5].present = false;
    world.renew();
    CHECK(world.resolve(path_to(5)).cause == Cause::no_path);
    CHECK(world.resolve(path_to_alias(6)));
    world.subnet.nodes[5].present = true;
    world.renew();
    CHECK(world.is_from_map(path_to(5)));
    CHECK(world.cached_paths() == 1);
}

TEST_CASE("a new policy or a new map drops every path, even if the map is withheld")
{
    Subnet subnet(64);
    subnet.qos = true;
    subnet.sl_by_service[1] = 1;
    MapWorld world(subnet);
    world.publisher.withheld = GENERATE("", "the engine is lash");
    world.renew();
    const std::array requests = {path_to(5), path_to(6, {.service_id = 1}),
                                 path_to(7, {.service_id = 2})};
    for (const Request& request : requests)
        world.resolve(request);

    SECTION("a rule's SL")
    {
        world.subnet.sl_by_service[1] = 2;
    }
    SECTION("a new rule")
    {
        world.subnet.sl_by_service[2] = 2;
    }
    SECTION("the default SL")
    {
        world.subnet.default_sl = 3;
    }
    world.renew();
    CHECK(world.table.size() == 0);
    CHECK(world.cached_paths() == 0);
    for (const Request& request : requests)
        CHECK(world.is_right(request));
}

TEST_CASE("a reply that was under way when a lease named a change is not used")
{
    MapWorld world;
    world.publisher.withheld = "the engine is lash";
    world.renew();
    world.run_for(1s);
    const Request request = GENERATE(path_to(5), path_to_alias(5), path_to_lid(Lid{6}));
    world.fate = always({.delay = 100ms});
    const World::Ticket ticket = world.ask(request);
    SECTION("of the port")
    {
        world.subnet.nodes[5].mtu = 3;
    }
    SECTION("of every path")
    {
        world.subnet.default_sl = 3;
    }
    world.offer(world.survey());
    CHECK(world.await(ticket).path == world.subnet.path(request.hint));
    CHECK(world.is_right(request));
}

TEST_CASE("a lease that does not fit the port gives no paths, until one does")
{
    MapWorld world;
    world.renew();
    world.resolve(path_to(5));
    std::string expected;
    SECTION("another SM")
    {
        expected = "other_sm";
        world.renew_with([](fabric::Lease& lease) { lease.sm_lid = Lid{9}; });
    }
    SECTION("another prefix")
    {
        expected = "other_sm";
        world.renew_with([](fabric::Lease& lease) { lease.subnet_prefix = other_subnet; });
    }
    SECTION("paths withheld")
    {
        expected = "withheld";
        world.renew_with([](fabric::Lease& lease) { lease.withheld = "the engine is lash"; });
        CHECK(log_lines(world, "the engine is lash") == 1);
    }
    SECTION("this port has changed")
    {
        expected = "port_changed";
        world.renew_with([](fabric::Lease& lease) {
            lease.changed_ports = {{gid_of(0).guid, Lid{1}, lease.generation}};
        });
    }
    SECTION("this port is newer than the map")
    {
        expected = "port_changed";
        world.publisher.make_new_map();
        world.offer(LeasedMap{world.survey().lease, nullptr});
    }
    SECTION("the map has another LID or other P_Keys")
    {
        expected = "port_differs";
        Subnet believed = world.subnet;
        if (GENERATE(false, true))
            believed.move(0);
        else
            believed.nodes[0].is_full_member = false;
        world.renew_for(2s, believed);
    }
    CHECK(world.state() == expected);
    CHECK_FALSE(world.map().verdict().reason.empty());
    CHECK_FALSE(world.is_shared(path_to(5)));
    CHECK_FALSE(world.is_from_map(path_to(5)));
    world.renew();
    CHECK(world.is_from_map(path_to(5)));
}

TEST_CASE("a port that needs a GRH takes no path from the map")
{
    MapWorld world;
    PortInfo port = world.subnet.port_info();
    port.needs_grh = true;
    world.core.update_port(our_port, port);
    world.renew();
    CHECK(world.state() == "port_differs");
}
