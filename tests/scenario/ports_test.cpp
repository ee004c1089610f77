// SPDX-License-Identifier: MIT
// Nodes with more than the one port and two partitions that the lab and the guest give them.
#include "support.hpp"

#include <utility>

using namespace ibr;
using namespace ibr::scenario;

TEST_CASE("two ports of one adapter, on subnets with the same LIDs and prefix, share nothing")
{
    constexpr PortId second_port{2};
    World world;
    Subnet other(64);
    other.move(5);
    PortInfo info = other.port_info();
    info.number = 2;
    info.gids = {gid_of(1000)};

    world.on_query = [&](SaSend send) {
        // Each Subnet knows its asker as node 0.
        auto* get = std::get_if<sa::GetPath>(&send.query);
        const Gid source = get ? std::exchange(get->query.sgid, gid_of(0)) : Gid{};
        sa::Reply reply = (send.port == our_port ? world.subnet : other).answer(send);
        if (auto* paths = std::get_if<std::vector<Path>>(&reply.body))
            paths->front().sgid = source;
        world.after(1ms, [&world, send, reply] { world.core.on_sa_reply(send.port, reply); });
    };
    world.core.update_port(second_port, info);
    CHECK(world.core.find_port(info.device, 2) == second_port);

    Request from_second = path_to(5);
    if (GENERATE(false, true))
        from_second.port = second_port; // as the kernel asks
    else
        from_second.hint.sgid = info.gid();
    CHECK(world.resolve(path_to(5)).path.dlid == world.subnet.nodes[5].lid);
    const Path second = world.resolve(from_second).path;
    CHECK(second.dlid == other.nodes[5].lid);
    CHECK(second.sgid == info.gid());

    other.move(5);
    world.core.on_port_event(second_port);
    world.core.update_port(second_port, info);
    CHECK(world.resolve(from_second).path.dlid == other.nodes[5].lid);
    CHECK(world.resolve(path_to(5)).path.dlid == world.subnet.nodes[5].lid);
    CHECK(world.queries() == 3);
}

TEST_CASE("a hundred unused P_Keys add no log line and no query")
{
    const auto start_with = [](uint16_t unused) {
        PortInfo info = Subnet(8).port_info();
        for (uint16_t i = 0; i < unused; ++i)
            info.pkeys.push_back({static_cast<uint16_t>(0x8100 + i)});
        FakeRoutes routes;
        Resolver core({}, routes, start_time, 1);
        core.configure({}, {}, "node0");
        core.update_port(our_port, info);
        core.step();
        return std::pair{core.outbox().events.size(),
                         core.outbox().sa_sends.size() +
                             core.ports().at(our_port).scheduler().queued()};
    };
    CHECK(start_with(100) == start_with(0));
}

TEST_CASE("from a port's event until it has been read again, lookups wait and nothing is sent")
{
    World world;
    world.resolve(path_to(5));
    world.subnet.move(0);
    world.subnet.move(5);
    world.sent = {};

    world.core.on_port_event(our_port);
    const World::Ticket ticket = world.ask(path_to(5));
    world.run_for(1s);
    CHECK(world.waiting() == 1);
    CHECK(world.sent == decltype(world.sent){});

    world.core.update_port(our_port, world.subnet.port_info());
    const Path path = world.await(ticket).path;
    CHECK(path.slid == world.subnet.nodes[0].lid);
    CHECK(path.dlid == world.subnet.nodes[5].lid);
}

TEST_CASE("a port that is never read again keeps no request past its time")
{
    World world;
    world.core.on_port_event(our_port);
    const Outcome outcome = world.resolve(path_to(5));
    CHECK_FALSE(outcome);
    CHECK(outcome.elapsed >= 1s);
}

TEST_CASE("with no P_Key named a full member of the default partition stays in it")
{
    Subnet subnet(64);
    subnet.prefers_storage = true;
    CHECK(World(subnet).resolve(path_to(5)).path.pkey == default_pkey);
}

TEST_CASE("for a limited member the SA chooses, and without QoS its answer serves that partition")
{
    Subnet subnet(64);
    subnet.first_pkey = limited_default_pkey;
    subnet.prefers_storage = true;
    subnet.qos = GENERATE(false, true);
    subnet.nodes[6].in_storage = false;
    World world(subnet);
    world.run_for(1s);
    CHECK(world.resolve(path_to(5)).path.pkey == storage_pkey);
    CHECK(world.resolve(path_to(6)).path.pkey == limited_default_pkey);
    CHECK(world.resolve(path_to(5, {.pkey = storage_pkey})).path.pkey == storage_pkey);
    CHECK(world.queries() == (subnet.qos ? 3 : 2));
    CHECK(world.resolve(path_to(5, {.pkey = default_pkey})).path.pkey == limited_default_pkey);
}

TEST_CASE("a source GID is the port's own, an alias, or refused")
{
    World world;
    const Caller caller = GENERATE(Caller::acm, Caller::kernel);
    const auto from = [&](Gid source) {
        Request request = path_to(5, {.sgid = source, .pkey = default_pkey});
        request.caller = caller;
        if (caller == Caller::kernel)
            request.port = our_port;
        return world.resolve(request);
    };
    CHECK(from(gid_of(0)).path.sgid == gid_of(0));
    CHECK(from(alias_of(0)).path.sgid == alias_of(0));
    CHECK(from(gid_of(9)).cause == Cause::no_source);
    CHECK(from({other_subnet, gid_of(0).guid}).cause == Cause::no_source);
    CHECK(world.queries() == 2);
}
