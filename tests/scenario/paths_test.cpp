// SPDX-License-Identifier: MIT
// Never a wrong path: what is cached under which key, and what voids it.
#include "support.hpp"

using namespace ibr;
using namespace ibr::scenario;
using Mode = Request::Mode;

TEST_CASE("a thousand requests for one port, present or absent, are one query")
{
    World world;
    const size_t node = GENERATE(5, 999);
    for (int i = 0; i < 1000; ++i)
        world.submit(path_to(node));
    world.run_for(1s);
    CHECK(world.outcomes.size() == 1000);
    CHECK(world.resolve(path_to(node)).cause == (node == 5 ? Cause::none : Cause::no_path));
    CHECK(world.queries() == 1);

    world.run_for(5s);
    world.resolve(path_to(node));
    CHECK(world.queries() == (node == 5 ? 1 : 2));
}

TEST_CASE("each constraint has its own entry, which is the SA's answer to it")
{
    Subnet subnet(16, 2);
    subnet.qos = true;
    subnet.sl_by_service[0x1234] = 3;
    subnet.sl_by_class[0] = 2;
    World world(subnet);
    const Gid peer = gid_of(5);
    const std::vector<PathQuery> hints = {
        {{.dgid = peer}},
        {{.dgid = alias_of(5)}},
        {{.dgid = {other_subnet, peer.guid}}},
        {{.dlid = Lid{25}}},
        {{.dgid = peer, .sgid = alias_of(0)}},
        {{.dgid = peer, .service_id = 0x1234}},
        {{.dgid = peer, .slid = Lid{6}}},
        {{.dgid = peer, .traffic_class = 8}},
        {{.dgid = peer, .pkey = storage_pkey}},
        {{.dgid = peer}, true},
        {{.dgid = peer, .mtu = with_selector(Selector::less_than, 4)}},
        {{.dgid = peer, .rate = with_selector(Selector::exactly, 6)}},
    };
    std::set<Path> paths;
    for (int round = 0; round < 2; ++round) {
        for (const PathQuery& hint : hints) {
            const Path path = world.resolve({.hint = hint}).path;
            CHECK(subnet.path(hint) == path);
            paths.insert(path);
        }
    }
    CHECK(paths.size() == hints.size());
    CHECK(world.resolve(path_to(5, {.reversible = true, .pkey = default_pkey})));
    CHECK(world.queries() == hints.size());
    CHECK(world.resolve(path_to(5, {.sl = 7})).cause == Cause::no_path);
}

TEST_CASE("limited members reach only full ones, and foreign partitions cost no query")
{
    Subnet subnet(8);
    subnet.nodes[0].is_full_member = subnet.nodes[2].is_full_member = false;
    World world(subnet);
    CHECK(world.resolve(path_to(1, {.pkey = storage_pkey})).path.pkey == Pkey{1});
    CHECK(world.resolve(path_to(2)));
    CHECK(world.resolve(path_to(2, {.pkey = storage_pkey})).cause == Cause::no_path);
    CHECK(world.resolve(path_to(2, {.pkey = {0x8099}})).cause == Cause::no_partition);
    CHECK(world.resolve(path_to(2)));
    CHECK(world.queries() == 3);
}

TEST_CASE("the service ID counts if the SA has QoS, unless a setting says otherwise")
{
    using ServiceId = PathPolicy::ServiceId;
    const auto queries = [](bool qos, ServiceId setting, Duration idle = 0s) {
        Subnet subnet(8);
        subnet.qos = qos;
        World world(subnet, policy_with([&](Policy& p) { p.paths.service_id = setting; }));
        world.run_for(idle);
        for (uint64_t id = 1; id <= 100; ++id)
            world.submit(path_to(5, {.service_id = id}));
        world.run_for(1s);
        return world.queries();
    };
    CHECK(queries(false, ServiceId::automatic) == 1);
    CHECK(queries(true, ServiceId::automatic) == 100);
    CHECK(queries(false, ServiceId::always) == 100);
    CHECK(queries(true, ServiceId::never) == 1);
    // One window's worth leaves before the SA has said again that it has no QoS.
    CHECK(queries(false, ServiceId::automatic, 1h) <= SaWindow::initial);
}

TEST_CASE("a path in use is refreshed ahead, and an unused one is not")
{
    World world;
    burst(world, 2);
    world.subnet.move(1);
    world.subnet.move(2);
    world.run_for(9min + 1s);
    CHECK(world.queries() == 2);

    CHECK_FALSE(world.resolve(path_to(1)).id);
    world.run_for(1min);
    const Outcome refreshed = world.resolve(path_to(1));
    CHECK_FALSE(refreshed.id);
    CHECK(refreshed.path.dlid == world.subnet.nodes[1].lid);
    CHECK(world.queries() == 3);
    CHECK(world.resolve(path_to(2)).path.dlid == world.subnet.nodes[2].lid);
}

TEST_CASE("a reply from before an invalidation is not believed")
{
    World world;
    world.fate = always({.delay = 10ms});
    const auto ticket = world.ask(path_to(5));
    world.subnet.move(5);
    const std::string signs = GENERATE("e", "n", "f", "F", "en", "ne", "fne");
    for (const char sign : signs) {
        if (sign == 'e')
            world.port_event();
        else if (sign == 'n')
            world.notice(5);
        else
            world.core.flush({}, sign == 'f' ? gid_of(5) : Resolver::Destination{});
    }
    CHECK(world.await(ticket).path.dlid == world.subnet.nodes[5].lid);
    CHECK(world.queries() == 2);
}

TEST_CASE("nor is the late reply to a query that was taken for lost")
{
    World world;
    // The second copy gets BUSY, so nothing is in flight when the notice and the first reply come.
    world.fate = [copy = 0](const SaSend& send) mutable {
        copy += std::holds_alternative<sa::GetPath>(send.query) ? 1 : 0;
        const bool is_first = copy == 1 && std::holds_alternative<sa::GetPath>(send.query);
        return is_first ? Fate{.delay = 210ms} : Fate{.busy = copy == 2};
    };
    const auto ticket = world.ask(path_to(5));
    world.run_for(205ms);
    REQUIRE(world.port().scheduler().in_flight() == 0);
    world.subnet.move(5);
    world.notice(5);
    CHECK(world.await(ticket).path.dlid == world.subnet.nodes[5].lid);
}

TEST_CASE("an overtaken reply does not bring the old LID back")
{
    World world;
    world.fate = always({.delay = 10ms});
    const auto slow = world.ask(path_to(5, {.traffic_class = 8}));
    world.fate = always({});
    world.run_for(1ms);
    world.subnet.move(5);
    world.subnet.nodes[5].present = GENERATE(true, false);
    const Outcome fast = world.resolve(path_to(5));
    CHECK(world.await(slow).cause == fast.cause);
    CHECK(world.await(slow).path.dlid == fast.path.dlid);
}

TEST_CASE("a notice voids one peer, under its aliases too, and a port event voids all")
{
    World world;
    burst(world, 3);
    world.resolve({.hint = {{.dgid = alias_of(2)}}});
    world.subnet.nodes[2].present = false;
    world.notice(2);
    CHECK(burst(world, 3) == 2);
    CHECK(world.queries() == 5);
    CHECK_FALSE(world.resolve({.hint = {{.dgid = alias_of(2)}}}));

    world.subnet.nodes[2].present = true;
    world.notice(2);
    CHECK(world.resolve(path_to(2)));

    world.sent = {};
    world.port_event();
    burst(world, 3);
    CHECK(world.queries() == 3);
}

TEST_CASE("a port that goes down or away fails its requests at once")
{
    World world;
    world.fate = always({.lost = true});
    const auto ticket = world.ask(path_to(5));
    world.subnet.active = false;
    world.port_event();
    CHECK(world.outcomes.at(ticket).cause == Cause::port_down);
    world.core.remove_port(our_port);
    CHECK(std::get<Outcome>(world.core.submit(path_to(5))).cause == Cause::no_port);
}

TEST_CASE("a QUERY_SA that disagrees repairs every entry of the destination")
{
    World world;
    world.resolve(path_to(5));
    world.resolve(path_to(5, {.pkey = storage_pkey}));
    world.run_for(1s);
    world.resolve(in_mode(Mode::query_sa, path_to(5)));
    CHECK(world.is_shared(path_to(5)));

    world.subnet.move(5);
    const Lid lid = world.subnet.nodes[5].lid;
    CHECK(world.resolve(in_mode(Mode::query_sa, path_to(5))).path.dlid == lid);
    CHECK(world.table.size() == 0);
    CHECK(world.resolve(path_to(5)).path.dlid == lid);
    CHECK(world.queries() == 4);
    CHECK(world.resolve(path_to(5, {.pkey = storage_pkey})).path.dlid == lid);
}

TEST_CASE("stale answers")
{
    World world;
    world.resolve(path_to(5));
    world.run_for(11min);

    SECTION("are given while the SA is down, for a bounded time")
    {
        world.fate = always({.lost = true});
        CHECK(world.resolve(path_to(5)).stale);
        CHECK(world.core.stats().stale_answers == 1);
        CHECK(world.resolve(in_mode(Mode::query_sa, path_to(5))).cause == Cause::sa_down);
        world.run_for(4min);
        CHECK(world.resolve(path_to(5)).cause == Cause::sa_down);
    }
    SECTION("are not given while it is merely busy")
    {
        world.fate = always({.busy = true});
        CHECK_FALSE(world.resolve(path_to(5)));
    }
    SECTION("never follow an invalidation or a missing record")
    {
        const int sign = GENERATE(0, 1, 2);
        world.subnet.nodes[5].present = false;
        if (sign == 0)
            world.port_event();
        else if (sign == 1)
            world.notice(5);
        else
            world.resolve(path_to(5));
        world.run_for(6s);
        lose_sa(world);
        CHECK(world.resolve(path_to(5)).cause == Cause::sa_down);
    }
}

TEST_CASE("a lowered maximum age shortens the life of copies too")
{
    World world;
    world.resolve(path_to(5));
    world.core.configure(policy_with([](Policy& p) { p.paths.max_age = 1min; }), {}, "");
    CHECK(world.resolve(path_to(5)).good_until < world.now() + 1min);
}

TEST_CASE("eviction keeps to the capacity, spares what is in use, and drops only its own copies")
{
    Policy policy = without_bulk();
    policy.paths.capacity = 16;
    World world(Subnet(200), policy);
    world.resolve(path_to(1));
    for (size_t node = 2; node < 200; ++node) {
        world.resolve(path_to(node));
        world.resolve(path_to(1));
    }
    CHECK(world.port().paths().cache().answers().size() == 16);
    CHECK(world.queries() < 199 + 199 / 16);
    CHECK(world.table.size() == 16);
}

TEST_CASE("a route file seeds the cache under the normal ageing rules")
{
    Subnet subnet(8);
    subnet.nodes[0].in_storage = false;
    World world(subnet);
    RouteSeed seed{gid_of(0).guid, Lid{1}, {{gid_of(5).guid, Lid{6}, 0, 5, 7}}};

    SECTION("if it is recent")
    {
        world.core.seed_paths(seed, 4min);
        world.turn();
        const Outcome outcome = world.resolve(path_to(5));
        CHECK(subnet.path(path_to(5).hint) == outcome.path);
        CHECK(outcome.age == 4min);
        CHECK(world.queries() == 0);
        world.run_for(6min);
    }
    SECTION("not if it is old")
    {
        world.core.seed_paths(seed, 11min);
    }
    SECTION("not if it is for another LID")
    {
        seed.lid = Lid{9};
        world.core.seed_paths(seed, 1min);
    }
    SECTION("not on a port that needs a GRH")
    {
        PortInfo port = subnet.port_info();
        port.needs_grh = true;
        world.core.on_port_event(our_port);
        world.core.update_port(our_port, port);
        world.run_for(1s);
        world.core.seed_paths(seed, 0s);
    }
    SECTION("not if there has been an event since")
    {
        world.port_event();
        world.core.seed_paths(seed, 1min);
    }
    CHECK(world.resolve(path_to(5)).id);
}

TEST_CASE("a snapshot keeps ages, and fits only the same port on the same fabric")
{
    World old;
    old.resolve(path_to(1));
    old.run_for(6min);
    old.resolve(path_to(2));
    const Snapshot::Port saved = old.core.save().at(0);

    World next(old.subnet, {}, 2, old.now() + 5min);
    CHECK(next.core.restore(saved) == 2U);
    CHECK(next.resolve(path_to(2)).age >= 5min);
    CHECK(next.queries() == 0);
    CHECK(next.resolve(path_to(1)).id);

    old.subnet.sm_lid = Lid{2};
    CHECK_FALSE(World(old.subnet, {}, 3, old.now()).core.restore(saved));
}
