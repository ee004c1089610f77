// SPDX-License-Identifier: MIT
// Nodes with more than the one port and two partitions that the lab and the guest give them.
#include "support.hpp"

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
    world.core.update_port(second_port, info, false);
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
    world.core.update_port(second_port, info, true);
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
        core.update_port(our_port, info, false);
        core.step();
        return std::pair{core.outbox().events.size(),
                         core.outbox().sa_sends.size() +
                             core.ports().at(our_port).scheduler().queued()};
    };
    CHECK(start_with(100) == start_with(0));
}
