// SPDX-License-Identifier: MIT
// What each kind of change drops from the caches and the shared table, and what it leaves.
#include "support.hpp"

namespace ibr::scenario {
namespace {

using Nodes = std::set<size_t>;

constexpr size_t warm_nodes = 8;
const Nodes all_warm_nodes = {1, 2, 3, 4, 5, 6, 7, 8};

Request path_to_ip(size_t node)
{
    return {.destination = ip_of(node), .owner = Owner::first_client};
}

// Nodes 1 to 8 are neighbours, and have each been asked for by IP address and by GID.
struct WarmWorld : World {
    WarmWorld()
    {
        for (size_t node = 1; node <= warm_nodes; ++node) {
            core.on_neighbour(FakeRoutes::interface, ip_of(node), gid_of(node), now());
            resolve(path_to_ip(node));
            resolve(path_to(node));
        }
        REQUIRE(table.size() == 2 * warm_nodes);
    }

    Nodes dropped(Request (*request_for)(size_t))
    {
        Nodes nodes;
        for (size_t node = 1; node <= warm_nodes; ++node)
            if (!is_shared(request_for(node)))
                nodes.insert(node);
        return nodes;
    }
};

route::Route route_to(const char* network, uint8_t length, int interface = FakeRoutes::ethernet,
                      uint32_t table = FakeRoutes::main_table)
{
    return {.prefix = route::Prefix{Address::parse_ip(network).value(), length},
            .table = table,
            .interface = interface};
}

// Delivers a bulk reply for every node, and leaves its import unfinished.
void begin_import(World& world)
{
    world.pauses_for_unfinished_work = true;
    for (size_t node = 1; node < world.subnet.nodes.size() / 2; ++node)
        world.submit(in_mode(Request::Mode::query_sa, path_to(node)));
    for (int i = 0; i < 1000 && !world.port().is_importing(); ++i)
        world.run_for(1ms);
    REQUIRE(world.port().is_importing());
}

void finish_import(World& world)
{
    world.pauses_for_unfinished_work = false;
    world.run_for(1s);
    REQUIRE_FALSE(world.core.has_unfinished_work());
}

} // namespace

TEST_CASE("the daemon reads from the shared table what the core would give")
{
    WarmWorld world;
    world.run_for(10s);
    const Request request = GENERATE(path_to_ip(5), path_to(5, {.pkey = default_pkey}));
    world.resolve(request);
    world.run_for(1s);
    const Outcome shared = world.table.outcome_for(request, world.now()).value();
    const Outcome own = world.resolve(request);
    CHECK(shared.path == own.path);
    CHECK(shared.chosen_source == own.chosen_source);
    CHECK(shared.endpoint == own.endpoint);
    CHECK(std::chrono::abs(shared.age - own.age) < 1ms);
    CHECK_FALSE(world.table.outcome_for(request, own.good_until));
}

TEST_CASE("an unrelated event drops nothing from the shared table")
{
    WarmWorld world;
    SECTION("a notice about a node that was never asked for")
    {
        world.notice(40);
    }
    SECTION("another neighbour, which comes and goes")
    {
        world.core.on_neighbour(FakeRoutes::interface, ip_of(40), gid_of(40), world.now());
        world.core.on_neighbour(FakeRoutes::interface, ip_of(40), std::nullopt, world.now());
    }
    SECTION("an Ethernet link or its address")
    {
        world.core.on_interfaces_changed({FakeRoutes::ethernet});
    }
    SECTION("a route that cannot displace ours")
    {
        world.core.on_route_changed(GENERATE(route_to("198.51.100.0", 24), route_to("0.0.0.0", 0),
                                             route_to("10.0.0.0", 8), route_to("10.1.0.0", 24),
                                             route_to("fe80::", 64), route_to("::", 0),
                                             route_to("198.51.100.7", 32, 0, route::any_table)));
    }
    SECTION("a default route, after a lookup that it kept off InfiniBand")
    {
        const Request elsewhere{.destination = Address::parse_ip("198.51.100.1")};
        REQUIRE(world.resolve(elsewhere).cause == Cause::no_source);
        world.core.on_route_changed(route_to("0.0.0.0", 0));
    }
    SECTION("a reload that changes nothing")
    {
        world.core.set_hosts({});
        world.core.configure(world.core.policy(), {}, "");
    }
    CHECK(world.dropped(path_to_ip).empty());
    CHECK(world.dropped(path_to).empty());
}

TEST_CASE("an event about one port drops that port's answers")
{
    WarmWorld world;
    SECTION("a notice")
    {
        world.notice(5);
    }
    SECTION("a flush")
    {
        world.core.flush(std::nullopt,
                         GENERATE(as<Resolver::Destination>{}, gid_of(5), ip_of(5), Lid{6}));
    }
    SECTION("an answer with another LID")
    {
        world.subnet.move(5);
        world.resolve(in_mode(Request::Mode::query_sa, path_to(5)));
    }
    CHECK(world.dropped(path_to_ip) == Nodes{5});
    CHECK(world.dropped(path_to) == Nodes{5});
    CHECK(world.table.size() == 2 * warm_nodes - 2);
}

TEST_CASE("an event about one address drops that address's answers")
{
    WarmWorld world;
    const Request by_name{.destination = Address::name("node5")};
    const World::Ticket ticket = world.ask(by_name);
    world.core.on_name(by_name.destination.value(), {{ip_of(5)}});
    world.turn();
    REQUIRE(world.await(ticket));
    REQUIRE(world.is_shared(by_name));

    SECTION("its neighbour entry goes, or moves to another port")
    {
        const auto gid = GENERATE(std::optional<Gid>{}, std::optional{gid_of(6)});
        world.core.on_neighbour(FakeRoutes::interface, ip_of(5), gid, world.now());
    }
    SECTION("it gets a route of its own")
    {
        world.core.on_route_changed(route_to("10.0.0.5", 32));
    }
    CHECK(world.dropped(path_to_ip) == Nodes{5});
    CHECK_FALSE(world.is_shared(by_name));
    CHECK(world.dropped(path_to).empty());
}

TEST_CASE("a network change that can affect the IPoIB route drops the answers by IP address")
{
    WarmWorld world;
    SECTION("a route or a rule")
    {
        world.core.on_route_changed(GENERATE(
            route_to("10.0.0.0", 16, FakeRoutes::interface), route_to("10.0.0.0", 16),
            route_to("10.0.0.0", 24), route_to("0.0.0.0", 0, FakeRoutes::ethernet, 100),
            route_to("0.0.0.0", 0, 0, route::any_table), route_to("10.0.0.0", 32), route::Route{}));
    }
    SECTION("its interface")
    {
        world.core.on_interfaces_changed({FakeRoutes::interface});
    }
    SECTION("another link whose carrier returns, and with it a better route")
    {
        for (size_t node = 1; node <= warm_nodes; ++node)
            world.routes.by_ethernet.insert(ip_of(node));
        world.core.on_interfaces_changed({FakeRoutes::ethernet});
    }
    SECTION("events that were lost")
    {
        world.core.on_route_events_lost();
    }
    CHECK(world.dropped(path_to_ip) == all_warm_nodes);
}

TEST_CASE("a lookup that a route kept off InfiniBand succeeds once that route has gone")
{
    World world;
    world.core.set_hosts({{ip_of(5), gid_of(5)}});
    world.routes.by_ethernet.insert(ip_of(5));
    CHECK(world.resolve(path_to_ip(5)).cause == Cause::no_source);
    world.routes.by_ethernet.clear();
    world.core.on_interfaces_changed({FakeRoutes::ethernet});
    CHECK(world.resolve(path_to_ip(5)).path.dgid == gid_of(5));
}

TEST_CASE("the kernel is asked for each destination's route once, in a full subnet too")
{
    World world;
    std::vector<Host> hosts;
    for (size_t node = 1; node <= max_unicast_lid; ++node)
        hosts.push_back({ip_of(node), gid_of(1)});
    world.core.set_hosts(hosts);
    for (int round = 0; round < 2; ++round)
        for (const Host& host : hosts)
            world.core.submit({.destination = host.address, .gid_only = true});
    CHECK(world.routes.lookups == hosts.size());
}

TEST_CASE("an event on one local port leaves the answers of another")
{
    World world;
    constexpr PortId second{2};
    PortInfo info = world.subnet.port_info();
    info.device = "second";
    info.gids = {gid_of(63)};
    world.on_query = [&](const SaSend& send) {
        if (send.port == our_port)
            world.after(1ms,
                        [&, send] { world.core.on_sa_reply(our_port, world.subnet.answer(send)); });
    };
    world.core.update_port(second, info);
    REQUIRE(world.resolve(path_to(5)).endpoint.value().port == our_port);

    world.core.on_port_event(second);
    world.core.update_port(second, info);
    CHECK(world.is_shared(path_to(5)));
    world.port_event();
    CHECK_FALSE(world.is_shared(path_to(5)));
}

TEST_CASE("a reply that an invalidation overtakes in the outbox is not shared")
{
    World world;
    std::vector<SaSend> sends;
    world.on_query = [&](const SaSend& send) { sends.push_back(send); };
    const auto tickets = {world.ask(path_to(5)), world.ask(path_to(6))};
    for (const SaSend& send : sends)
        world.core.on_sa_reply(our_port, world.subnet.answer(send));
    world.notice(5);
    for (const World::Ticket ticket : tickets)
        CHECK(world.await(ticket));
    CHECK_FALSE(world.is_shared(path_to(5)));
    CHECK(world.is_shared(path_to(6)));
}

TEST_CASE("a path that was asked for by LID does not survive the port's new LID")
{
    World world(Subnet(64, GENERATE(0, 2)));
    const Request by_old_lid = path_to_lid(world.subnet.nodes[5].lid);
    REQUIRE(world.resolve(by_old_lid).path.dgid == gid_of(5));
    world.run_for(1s);

    SECTION("in an answer by GID")
    {
        world.subnet.move(5);
        world.resolve(path_to(5));
    }
    SECTION("in an answer by the new LID")
    {
        world.subnet.move(5);
        world.resolve(path_to_lid(world.subnet.nodes[5].lid));
    }
    SECTION("nor the answer that the port has gone")
    {
        world.subnet.nodes[5].present = false;
        world.resolve(path_to(5));
    }
    CHECK_FALSE(world.is_shared(by_old_lid));
    CHECK(world.resolve(by_old_lid).cause == Cause::no_path);
}

TEST_CASE("a path that was asked for by GID does not survive the answer that its LID is unused")
{
    World world;
    const Lid old = world.resolve(path_to(5)).path.dlid;
    world.subnet.move(5);
    CHECK(world.resolve(path_to_lid(old)).cause == Cause::no_path);
    CHECK(world.resolve(path_to(5)).path.dlid == world.subnet.nodes[5].lid);
}

TEST_CASE("the route file does not bring back a LID that the SA has replaced")
{
    Subnet subnet(8);
    subnet.nodes[0].in_storage = false;
    World world(subnet);
    const Lid old = world.subnet.nodes[5].lid;
    world.subnet.move(5);
    world.resolve(path_to(5));
    world.core.seed_paths({gid_of(0).guid, Lid{1}, {{gid_of(5).guid, old, 0, 5, 7}}}, 1min);
    world.turn();
    CHECK(log_lines(world, "took 0 paths") == 1);
    CHECK(world.resolve(path_to_lid(old)).cause == Cause::no_path);
}

TEST_CASE("a full shared table evicts one answer for each new one, and dropped answers first")
{
    constexpr size_t slots = 8;
    World world(Subnet(64), without_bulk(), 1, start_time, {.table_slots = slots});
    const auto shared_count = [&] {
        size_t count = 0;
        for (size_t node = 1; node < 64; ++node)
            count += world.is_shared(path_to(node)) ? 1 : 0;
        return count;
    };
    for (size_t node = 1; node <= slots; ++node)
        world.resolve(path_to(node));
    world.notice(5);
    for (size_t node = slots + 1; node < 64; ++node) {
        world.resolve(path_to(node));
        CHECK(world.is_shared(path_to(node)));
        CHECK(shared_count() == slots);
        CHECK(world.table.size() == slots);
    }
    // The slot has had other answers before, and must be filed under this one alone.
    world.notice(63);
    CHECK(shared_count() == slots - 1);
    for (size_t node = 1; node < 64; ++node)
        world.notice(node);
    CHECK(world.table.size() == 0);
}

TEST_CASE("every answer of a shared table can be found after it has been filled three times over")
{
    TableInMemory table;
    constexpr size_t keys = 3 * table::slot_count;
    const Outcome outcome{.endpoint = EndpointId{}, .good_until = start_time + 1min};
    for (size_t key = 0; key < keys; ++key)
        table.publish(path_to(key), outcome, start_time);
    size_t found = 0;
    for (size_t key = 0; key < keys; ++key)
        found += table.find(path_to(key), start_time) ? 1 : 0;
    CHECK(table.size() == table::slot_count);
    CHECK(found == table::slot_count);
}

TEST_CASE("a bulk reply is taken in over several turns")
{
    constexpr size_t entries_per_turn = 16;
    World world(Subnet(256), {}, 1, start_time, {.entries_per_turn = entries_per_turn});
    const auto cached = [&] { return world.port().paths().cache().answers().size(); };
    const Path old = world.resolve(path_to(200)).path;
    world.run_for(1s);

    SECTION("and meanwhile cached paths are answered, and no query is sent")
    {
        begin_import(world);
        world.sent = {};
        while (world.port().is_importing()) {
            CHECK(world.queries() == 0);
            CHECK(std::get<Outcome>(world.core.submit(path_to(200))).path == old);
            const size_t before = cached();
            world.next_turn();
            CHECK(cached() <= before + entries_per_turn + world.port().scheduler().window());
        }
        CHECK(cached() == 256);
    }
    SECTION("and its own conflicts do not outdate it")
    {
        world.subnet.default_sl = 1;
        world.subnet.move(200);
        begin_import(world);
        finish_import(world);
        CHECK(cached() == 256);
        CHECK(world.resolve(path_to(200)).path == world.subnet.path(path_to(200).hint));
    }
    SECTION("but a notice in any of those turns does")
    {
        begin_import(world);
        for (int turn = GENERATE(0, 8, 20); turn > 0; --turn)
            world.next_turn();
        REQUIRE(world.port().is_importing());
        world.subnet.move(250);
        world.notice(250);
        finish_import(world);
        CHECK(world.resolve(path_to(250)).path.dlid == world.subnet.nodes[250].lid);
    }
}

TEST_CASE("a lower capacity is reached over several turns")
{
    World world(Subnet(256), {}, 1, start_time, {.entries_per_turn = 16});
    burst(world, 255);
    world.core.configure(policy_with([](Policy& policy) { policy.paths.capacity = 100; }), {}, "");
    const auto cached = [&] { return world.port().paths().cache().answers().size(); };
    world.resolve(path_to(1, {.traffic_class = 8}));
    CHECK(cached() == 256 - 16);
    for (size_t node = 2; node < 16; ++node)
        world.resolve(path_to(node, {.traffic_class = 8}));
    CHECK(cached() == 100);
}

TEST_CASE("a flush empties the cache at once, and frees it over several turns")
{
    World world(Subnet(256), {}, 1, start_time, {.entries_per_turn = 16});
    burst(world, 255);
    world.pauses_for_unfinished_work = true;
    CHECK(world.core.flush(std::nullopt, {}).paths == 256);
    CHECK(world.port().paths().cache().answers().empty());
    size_t turns = 0;
    for (; world.core.has_unfinished_work(); ++turns)
        world.next_turn();
    CHECK(turns == 256 / 16);
    CHECK(world.table.size() == 0);
}

} // namespace ibr::scenario
