// SPDX-License-Identifier: MIT
// What a port answers from the fabric map, and the signs that make it ask the SA instead.
#include "map_world.hpp"

using namespace ibr;
using namespace ibr::scenario;

namespace {

void hear_datagram_from(MapWorld& world, size_t node)
{
    const Membership membership = world.core.memberships().at(0);
    const peer::Message question{.tid = 1, .wanted = ip_of(9), .groups = {membership.group.dgid}};
    world.core.on_peer_datagram(membership.endpoint, {gid_of(node), world.subnet.nodes[node].lid},
                                peer::encode(question, gid_of(node)));
}

} // namespace

TEST_CASE("the map gives the SA's paths, by GID and by LID, with no query and nothing cached")
{
    Subnet subnet(64, GENERATE(0, 2));
    subnet.nodes[3].mtu = 3;
    subnet.nodes[9].is_full_member = false;
    MapWorld world(subnet);
    world.renew();
    world.sent = {};
    for (size_t node = 0; node < 64; ++node) {
        const auto last_lid = static_cast<uint16_t>(((node + 2) << subnet.lmc) - 1);
        CHECK(world.is_right(path_to(node)));
        CHECK(world.is_right(path_to(node, {.pkey = storage_pkey})));
        CHECK(world.is_right(path_to_lid(Lid{last_lid})));
    }
    CHECK(world.sent == decltype(world.sent){});
    CHECK(world.core.save().at(0).paths.empty());
    CHECK(world.map().counters().hits == 3 * 64);
    CHECK(world.core.stats().cache_hits == 3 * 64);
    CHECK(world.core.stats().total.at(static_cast<size_t>(acm::Counter::route_cache)) == 3 * 64);
}

TEST_CASE("whatever the map lacks goes to the SA, and explain says why")
{
    Subnet subnet(64);
    subnet.nodes[7].in_storage = false;
    subnet.first_pkey = limited_default_pkey;
    MapWorld world(subnet);
    world.renew();
    auto [request, why] = GENERATE(Catch::Generators::table<Request, std::string>({
        {path_to(5), "names no partition"},
        {path_to(7, {.pkey = storage_pkey}), "no such path"},
        {path_to(99, {.pkey = storage_pkey}), "no such path"},
        {path_to(5, {.sgid = alias_of(0), .pkey = storage_pkey}), "no such path"},
        {path_to(5, {.traffic_class = 8, .pkey = storage_pkey}), "names more than"},
        {path_to(5, {.pkey = storage_pkey, .mtu = with_selector(Selector::exactly, 3)}),
         "names more than"},
    }));
    request.trace = true;
    const Outcome outcome = world.resolve(request);
    CHECK(world.queries() == 1);
    const auto step = std::ranges::find(outcome.trace, "map", &TraceStep::stage);
    REQUIRE(step != outcome.trace.end());
    CAPTURE(step->text);
    CHECK(step->text.find(why) != std::string::npos);
}

TEST_CASE("under QoS, only the service IDs and classes that a rule names go to the SA")
{
    Subnet subnet(64);
    subnet.qos = true;
    subnet.sl_by_service[1] = 1;
    subnet.sl_by_class[0] = 2;
    MapWorld world(subnet);
    world.renew();
    const Caller caller = GENERATE(Caller::acm, Caller::kernel);
    const auto asks_sa = [&](uint64_t service, std::optional<uint16_t> qos_class) {
        Request request = path_to(
            5, {.service_id = service, .pkey = default_pkey, .qos_class = qos_class.value_or(0)});
        request.hint.has_qos_class = qos_class.has_value();
        request.caller = caller;
        if (caller == Caller::kernel)
            request.port = our_port;
        world.sent = {};
        CHECK(world.is_right(request));
        return world.queries() > 0;
    };
    CHECK_FALSE(asks_sa(2, std::nullopt));
    CHECK_FALSE(asks_sa(3, 8));
    CHECK(asks_sa(1, std::nullopt));
    CHECK(asks_sa(1, 8));
    CHECK(asks_sa(2, 0));

    // It leaves out the service ID, which a rule may name.
    Request stock = path_to(5, {.pkey = default_pkey});
    stock.caller = Caller::librdmacm;
    CHECK(world.resolve(stock).cause == Cause::qos_enabled);
}

TEST_CASE("paths.service_id: always sends every service ID to the SA")
{
    MapWorld world(Subnet(64), policy_with([](Policy& policy) {
                       policy.paths.service_id = PathPolicy::ServiceId::always;
                   }));
    world.renew();
    CHECK(world.is_from_map(path_to(5)));
    CHECK_FALSE(world.is_from_map(path_to(5, {.service_id = 2})));
}

TEST_CASE("the lease says whether QoS is on, so that the SA need not")
{
    MapWorld world;
    Request stock = path_to(5, {.pkey = default_pkey});
    stock.caller = Caller::librdmacm;
    world.renew_for(20min, world.subnet);
    CHECK(world.is_from_map(stock));
    CHECK(world.sent == decltype(world.sent){});

    world.subnet.qos = true;
    world.renew();
    CHECK_FALSE(world.is_shared(stock));
    CHECK(world.resolve(stock).cause == Cause::qos_enabled);
}

TEST_CASE("requests that wait for the SA are answered as soon as the map comes")
{
    MapWorld world;
    world.fate = always({.lost = true});
    const World::Ticket ticket = world.ask(path_to(5));
    world.offer(world.survey());
    CHECK(world.waiting() == 0);
    CHECK(world.await(ticket));
}

TEST_CASE("a port event or a flush sets the whole map aside until a later lease")
{
    MapWorld world;
    if (GENERATE(false, true)) { // or else it comes before the first lease
        world.renew();
        world.resolve(path_to(5));
    }
    world.run_for(1s);
    const LeasedMap before = world.survey();
    world.subnet.move(5);
    if (GENERATE(false, true))
        world.port_event();
    else
        world.core.flush(std::nullopt, {});
    CHECK_FALSE(world.is_shared(path_to(5)));
    world.offer(before);
    CHECK(world.state() == "set_aside");
    CHECK(world.is_right(path_to(5)));

    // This one may be from before the event, if the publisher's clock is ahead.
    world.run_for(500ms);
    world.offer(world.survey());
    CHECK(world.state() == "set_aside");
    world.renew();
    CHECK(world.is_from_map(path_to(6)));
}

TEST_CASE("a port that is down uses no map, and one that is back waits for a later lease")
{
    MapWorld world;
    world.renew();
    world.subnet.active = false;
    world.port_event();
    world.renew();
    CHECK(world.state() == "port_down");
    CHECK(world.resolve(path_to(5)).cause == Cause::port_down);
    world.subnet.active = true;
    world.subnet.move(0);
    world.port_event();
    CHECK(world.state() == "set_aside");
    world.renew();
    CHECK(world.state() == "in_use");
    CHECK(world.is_right(path_to(5)));
}

TEST_CASE("a sign about one port sends that port alone to the SA, until a later lease")
{
    MapWorld world;
    world.renew();
    const Lid old_lid = world.subnet.nodes[5].lid;
    burst(world, 6);
    world.run_for(1s);
    const LeasedMap before = world.survey();
    const Subnet unchanged = world.subnet;
    world.subnet.move(5);
    SECTION("a notice")
    {
        world.notice(5);
    }
    SECTION("a flush")
    {
        world.core.set_hosts({{ip_of(5), gid_of(5)}});
        world.core.flush(std::nullopt,
                         GENERATE_COPY(as<Resolver::Destination>{}, gid_of(5), ip_of(5), old_lid));
    }
    SECTION("a neighbour that fails")
    {
        world.core.on_neighbour_changed(FakeRoutes::interface, ip_of(5), {gid_of(5)});
    }
    SECTION("a datagram from another LID")
    {
        hear_datagram_from(world, 5);
    }
    SECTION("another LID in an answer that the map could not have given")
    {
        world.resolve(path_to(5, {.traffic_class = 8}));
    }
    world.offer(before);
    CHECK(world.is_right(path_to(5)));
    CHECK(world.is_right(path_to_lid(old_lid)));
    CHECK(world.is_from_map(path_to(6)));

    world.subnet = unchanged;
    world.renew();
    CHECK(world.is_from_map(path_to(5)));
}

TEST_CASE("the LIDs of a lapsed map cost no cached path")
{
    MapWorld world;
    world.renew();
    world.run_for(GENERATE(as<Duration>{}, 1min, 1h));
    world.subnet.move(5);
    world.resolve(path_to(5));
    hear_datagram_from(world, 5);
    CHECK(is_cached(world, 5));
}

TEST_CASE("a port in use checks about one answer a minute, and an idle one none")
{
    MapWorld world;
    world.renew();
    burst(world, 63);
    world.renew_for(28s, world.subnet);
    CHECK(world.queries() == 0);
    world.renew_for(10min, world.subnet);
    CHECK(world.queries() == 1);

    world.sent = {};
    for (int i = 0; i < 600; ++i) {
        world.renew();
        world.resolve(path_to(5));
    }
    CHECK(world.queries() >= 15);
    CHECK(world.queries() <= 25);
    CHECK(world.map().counters().comparisons == world.queries() + 1);
    CHECK(world.map().counters().mismatches == 0);
}

TEST_CASE("a map that the SA contradicts is dropped until the two agree")
{
    MapWorld world;
    const Subnet believed = world.subnet;
    world.renew();
    burst(world, 5);
    if (GENERATE(false, true))
        world.subnet.default_sl = 3;
    else
        world.subnet.nodes[5].present = false;
    world.renew_for(2min, believed);
    CHECK(world.state() == "contradicted");
    CHECK(world.map().counters().mismatches == 1);
    CHECK(log_lines(world, "but the SA says") == 1);
    CHECK(world.is_right(path_to(4)));
    CHECK(world.is_right(path_to(5)));

    SECTION("because the publisher has caught up")
    {
        world.renew();
    }
    SECTION("because the SA has changed back")
    {
        world.subnet = believed;
        for (int i = 0; i < 120 && world.state() != "in_use"; ++i) {
            world.renew_for(2s, believed);
            world.resolve(path_to(6));
        }
    }
    CHECK(world.state() == "in_use");
}

TEST_CASE("a mismatch empties the shared table at once")
{
    MapWorld world;
    world.renew();
    burst(world, 5);
    world.subnet.default_sl = 3;
    world.resolve(asking_sa(path_to(5)));
    CHECK(world.is_right(path_to(4)));
}

TEST_CASE("a lease that explains one mismatch does not excuse another")
{
    MapWorld world;
    Subnet believed = world.subnet;
    world.renew();
    world.subnet.nodes[5].mtu = 3; // which the publisher never sees
    world.subnet.nodes[6].present = believed.nodes[6].present = false;
    for (const size_t node : GENERATE(std::array{5U, 6U}, std::array{6U, 5U}))
        world.resolve(asking_sa(path_to(node)));
    world.renew_for(2s, believed);
    CHECK(world.state() == "contradicted");
    CHECK(world.is_right(path_to(5)));
}

TEST_CASE("an answer from before the lease is no mismatch")
{
    MapWorld world;
    world.renew();
    world.fate = always({.delay = 100ms});
    const World::Ticket ticket = world.ask(asking_sa(path_to(5)));
    world.run_for(10ms);
    world.subnet.default_sl = 3;
    world.offer(world.survey());
    CHECK(world.await(ticket).path.sl == 3);
    CHECK(world.map().counters().mismatches == 0);
}

TEST_CASE("a lapsed map answers only while the SA is down, and for paths.serve_stale")
{
    MapWorld world;
    world.renew();
    world.run_for(30s);
    CHECK_FALSE(world.resolve(path_to(4)).stale);
    CHECK(world.queries() == 1);

    lose_sa(world);
    const Outcome outcome = world.resolve(path_to(5));
    CHECK(outcome.stale);
    CHECK(outcome.path == world.subnet.path(path_to(5).hint));
    CHECK_FALSE(world.is_shared(path_to(5)));
    CHECK_FALSE(world.resolve(asking_sa(path_to(5))));
    world.run_for(4min);
    CHECK(world.resolve(path_to(5)).stale);
    world.run_for(1min);
    CHECK_FALSE(world.resolve(path_to(5)));
}

TEST_CASE("a lease in force answers although the SA is down")
{
    MapWorld world;
    lose_sa(world);
    world.renew();
    CHECK(world.is_from_map(path_to(5)));
    CHECK(world.is_shared(path_to(5)));
}

TEST_CASE("a lapsed map gives no stale answer after a sign of change")
{
    MapWorld world;
    world.renew();
    world.run_for(30s);
    SECTION("a port event")
    {
        world.port_event();
    }
    SECTION("a notice")
    {
        world.notice(5);
    }
    SECTION("an answer that contradicts it")
    {
        world.subnet.default_sl = 3;
        world.resolve(path_to(4));
    }
    SECTION("the end of an earlier outage, even if no request saw it")
    {
        lose_sa(world);
        world.run_for(GENERATE(as<Duration>{}, 1s, 1min));
        world.fate = always({});
        world.run_for(1min);
    }
    lose_sa(world);
    CHECK(world.resolve(path_to(5)).cause == Cause::sa_down);
}

TEST_CASE("two ports on subnets with the same LIDs and prefix have a map each")
{
    constexpr PortId second_port{2};
    MapWorld world;
    Subnet other(64);
    other.move(5);
    PortInfo info = other.port_info();
    info.number = 2;
    info.gids = {gid_of(1000)};
    world.on_query = [](const SaSend&) {}; // only a map can answer
    world.core.update_port(second_port, info);
    Request from_second = path_to(5, {.sgid = info.gid()});
    from_second.mode = Request::Mode::nodelay;

    world.renew();
    CHECK(world.resolve(from_second).cause == Cause::not_cached);
    ModelPublisher second_publisher(info.gid().guid);
    world.core.offer_map(info.gid().guid, second_publisher.survey(other, world.now()));
    CHECK(world.resolve(from_second).path.dlid == other.nodes[5].lid);
    CHECK(world.is_right(path_to(5)));

    world.core.flush(second_port, {});
    CHECK_FALSE(world.is_shared(from_second));
    CHECK_FALSE(world.resolve(from_second));
    CHECK(world.is_shared(path_to(5)));
    CHECK(world.state() == "in_use");
}
