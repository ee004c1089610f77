// SPDX-License-Identifier: MIT
// Signs of change that cost the SA nothing, and times in which no sign could be heard.
#include "support.hpp"

using namespace ibr;
using namespace ibr::scenario;
using Mode = Request::Mode;

TEST_CASE("no path from before or during an outage is served after it")
{
    World world;
    const Outcome before = world.resolve(path_to(5));
    lose_sa(world);
    world.subnet.move(5);
    CHECK(world.resolve(path_to(5)).path == before.path);
    CHECK(world.core.save().at(0).paths.empty());

    world.fate = always({});
    world.run_for(10s);
    CHECK_FALSE(world.is_shared(path_to(5)));
    CHECK(world.queries<sa::GetBulkPaths>() == 0);
    CHECK(world.resolve(path_to(5)).path.dlid == world.subnet.nodes[5].lid);
}

TEST_CASE("no path from before a new subscription is served after it")
{
    World world(Subnet(64), with_notices());
    world.run_for(GENERATE(0s, 1min));
    world.fate = losing<sa::Subscribe>();
    world.port_event();
    REQUIRE(world.resolve(path_to(5)));
    world.subnet.nodes[5].present = false;
    world.fate = always({});
    world.run_for(2s);
    REQUIRE(world.port().session().is_subscribed());
    CHECK(world.resolve(path_to(5)).cause == Cause::no_path);
}

TEST_CASE("a snapshot outlasts the first subscription only if that comes soon")
{
    World old;
    old.resolve(path_to(5));
    World next(old.subnet, {}, 2, old.now() + 1s);
    REQUIRE(next.core.restore(old.core.save().at(0)) == 1U);
    const Duration gap = GENERATE(1s, 11s);
    next.run_for(gap);
    next.core.configure(with_notices(), {}, "");
    next.run_for(1s);
    CHECK(is_cached(next, 5) == (gap == 1s));
    next.core.configure(with_notices(), {}, "");
    next.turn();
    CHECK(log_lines(next, "OSM_UMAD_MAX_PENDING") == 1);
}

TEST_CASE("a changed SL, MTU or lifetime casts doubt on every path, and a changed LID does not")
{
    World world;
    burst(world, 5);
    world.run_for(1s);
    bool others_stand = false;
    SECTION("SL")
    {
        world.subnet.default_sl = 3;
    }
    SECTION("MTU")
    {
        world.subnet.nodes[1].mtu = 3;
    }
    SECTION("lifetime")
    {
        world.subnet.lifetime = 20;
    }
    SECTION("LID")
    {
        world.subnet.move(1);
        others_stand = true;
    }
    const Outcome changed = world.resolve(in_mode(Mode::query_sa, path_to(1)));
    CHECK(changed.path == world.subnet.path(path_to(1).hint));
    CHECK(is_cached(world, 1));
    CHECK(is_cached(world, 2) == others_stand);

    // The rest are asked for once each, and raise no more doubt.
    burst(world, 5);
    burst(world, 5);
    CHECK(world.queries() == (others_stand ? 6 : 10));
}

TEST_CASE("a path with its own constraints has its own SL and MTU, which is no change")
{
    Subnet subnet(8);
    subnet.qos = true;
    subnet.sl_by_service[7] = 3;
    World world(subnet);
    burst(world, 2);
    CHECK(world.resolve(path_to(1, {.service_id = 7})).path.sl == 3);
    CHECK(world.resolve(path_to(1, {.mtu = with_selector(Selector::exactly, 3)})));
    CHECK(is_cached(world, 2));
}

TEST_CASE("QoS that is turned on casts doubt on every path")
{
    World world;
    world.resolve(path_to(1));
    world.run_for(5s);
    world.subnet.qos = true;
    world.core.check_sa();
    world.run_for(1ms);
    CHECK_FALSE(is_cached(world, 1));
}

TEST_CASE("a port that has taken another's LID casts doubt on that other")
{
    World world;
    burst(world, 3);
    std::swap(world.subnet.nodes[1].lid, world.subnet.nodes[2].lid);
    world.resolve(in_mode(Mode::query_sa, path_to(1)));
    CHECK(world.resolve(path_to(2)).path.dlid == world.subnet.nodes[2].lid);
    CHECK(is_cached(world, 3));
}

TEST_CASE("a neighbour that fails or changes casts doubt on its port alone")
{
    World world;
    const Request by_lid{.hint = {{.dlid = world.subnet.nodes[5].lid}}};
    const Request request = GENERATE_COPY(path_to(5), by_lid);
    const Path old = world.resolve(request).path;
    world.resolve(path_to(6));
    world.subnet.move(5);

    std::vector<Gid> gids;
    SECTION("by the GID that the kernel had")
    {
        gids = {gid_of(5)};
    }
    SECTION("by the hosts file, if the kernel had none")
    {
        world.core.set_hosts({{ip_of(5), gid_of(5)}});
    }
    world.sent = {};
    world.core.on_neighbour_changed(FakeRoutes::interface, ip_of(5), gids);
    world.run_for(1s);
    CHECK(world.queries() == 0);

    // A dead neighbour fails again and again, and must not outdate the queries in flight each time.
    const Epoch epoch = world.port().paths().cache().epoch();
    world.core.on_neighbour_changed(FakeRoutes::interface, ip_of(5), gids);
    CHECK(world.port().paths().cache().epoch() == epoch);

    CHECK(world.resolve(request).path != old);
    CHECK(is_cached(world, 6));
}

TEST_CASE("a neighbour that comes back is not hidden by its path's failure")
{
    World world;
    world.subnet.nodes[5].present = false;
    REQUIRE_FALSE(world.resolve(path_to(5)));
    world.subnet.nodes[5].present = true;
    world.core.on_neighbour_changed(FakeRoutes::interface, ip_of(5), {gid_of(5)});
    CHECK(world.resolve(path_to(5)));
}

TEST_CASE("a peer's datagram from another LID casts doubt on its port")
{
    World world;
    world.resolve(path_to(5));
    const bool has_moved = GENERATE(false, true);
    if (has_moved)
        world.subnet.move(5);
    const Membership membership = world.core.memberships().at(0);
    const peer::Message question{.tid = 1, .wanted = ip_of(9), .groups = {membership.group.dgid}};
    world.core.on_peer_datagram(membership.endpoint, {gid_of(5), world.subnet.nodes[5].lid},
                                peer::encode(question, gid_of(5)));
    world.run_for(1s);
    CHECK(world.queries() == 1);
    CHECK(is_cached(world, 5) == !has_moved);
}
