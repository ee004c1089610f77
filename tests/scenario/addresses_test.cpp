// SPDX-License-Identifier: MIT
// From names and IP addresses to GIDs: who is believed, and how long a lookup takes.
#include "support.hpp"

using namespace ibr;
using namespace ibr::scenario;

namespace {

constexpr EndpointId our_endpoint{our_port, default_pkey.partition()};

Address name(std::string_view text)
{
    return Address::name(text).value();
}

Request to(const Address& destination)
{
    return {.destination = destination, .owner = Owner::first_client};
}

void neighbour(World& world, const Address& address, std::optional<Gid> gid)
{
    world.core.on_neighbour(FakeRoutes::interface, address, gid, world.now());
    world.turn();
}

void peer_sends(World& world, size_t node, peer::Message message)
{
    message.groups = {world.core.memberships().at(0).group.dgid};
    const PeerSender sender{gid_of(node), world.subnet.nodes.at(node).lid, 99};
    world.core.on_peer_datagram(our_endpoint, sender, peer::encode(message, sender.gid));
    world.turn();
}

void peer_answers(World& world, size_t node)
{
    REQUIRE_FALSE(world.rest.peer_sends.empty());
    peer_sends(world, node, {.is_answer = true, .tid = world.rest.peer_sends.back().message.tid});
}

void peer_claims(World& world, size_t node, const Address& address)
{
    peer_sends(world, node, {.wanted = name("somebody"), .sender = address});
}

} // namespace

TEST_CASE("own addresses, the hosts file, neighbours and peers, in that order")
{
    World world;
    world.core.set_hosts({{ip_of(0), gid_of(9)}, {ip_of(1), gid_of(1)}});
    for (size_t node = 0; node < 2; ++node)
        neighbour(world, ip_of(node), gid_of(8));
    neighbour(world, ip_of(2), gid_of(2));
    for (size_t node = 0; node < 3; ++node) {
        peer_claims(world, 7, ip_of(node));
        CHECK(world.resolve(to(ip_of(node))).path.dgid == gid_of(node));
    }
    CHECK(world.queries() == 2);
    CHECK(world.rest.solicitations.empty());

    // A peer may speak for a silent neighbour, until the kernel knows better.
    const auto ticket = world.ask(to(ip_of(3)));
    world.run_for(1s);
    peer_answers(world, 7);
    CHECK(world.await(ticket).path.dgid == gid_of(7));
    neighbour(world, ip_of(3), gid_of(3));
    CHECK(world.resolve(to(ip_of(3))).path.dgid == gid_of(3));
}

TEST_CASE("a failed path lookup does not lose a hosts-file mapping")
{
    World world;
    world.core.set_hosts({{name("node5"), gid_of(5)}});
    world.subnet.nodes[5].present = false;
    CHECK(world.resolve(to(name("node5"))).cause == Cause::no_path);
    world.subnet.nodes[5].present = true;
    world.notice(5);
    CHECK(world.resolve(to(name("node5"))));
    CHECK(world.rest.name_lookups.empty());
}

TEST_CASE("a neighbour is solicited, shares its path with requests by GID, and may move")
{
    World world;
    const auto ticket = world.ask(to(ip_of(5)));
    CHECK(world.rest.solicitations.size() == 1);
    neighbour(world, ip_of(5), gid_of(5));
    const Outcome first = world.await(ticket);
    CHECK(first.chosen_source == ip_of(0));
    CHECK(world.resolve(path_to(5)).path == first.path);
    CHECK(world.queries() == 1);
    CHECK(world.rest.peer_sends.empty());

    CHECK(world.is_shared(to(ip_of(5))));
    neighbour(world, ip_of(5), gid_of(6));
    CHECK_FALSE(world.is_shared(to(ip_of(5))));
    CHECK(world.resolve(to(ip_of(5))).path.dgid == gid_of(6));
    neighbour(world, ip_of(5), std::nullopt);
    CHECK(world.resolve(to(ip_of(5))).cause == Cause::unknown_address);
}

TEST_CASE("a port that needs a GRH takes even its loopback path from the SA")
{
    World world;
    PortInfo port = world.subnet.port_info();
    port.needs_grh = GENERATE(false, true);
    world.core.update_port(our_port, port);
    CHECK(world.resolve(to(ip_of(0))).path.dlid == port.lid);
    CHECK(world.queries() == (port.needs_grh ? 1 : 0));
}

TEST_CASE("names")
{
    World world;
    neighbour(world, ip_of(5), gid_of(5));
    const auto ticket = world.ask(to(name("node5")));
    world.ask(to(name("NODE5")));
    REQUIRE(world.rest.name_lookups.size() == 1);

    SECTION("lead to their first address on InfiniBand, whatever peers claim")
    {
        peer_claims(world, 7, name("node5"));
        world.core.on_name(name("node5"), {{Address::parse_ip("192.0.2.5").value(), ip_of(5)}});
        world.turn();
        CHECK(world.await(ticket).path.dgid == gid_of(5));
        CHECK(world.rest.peer_sends.empty());
    }
    SECTION("go to the peers if the system resolver is silent")
    {
        world.run_for(2s);
        peer_answers(world, 6);
        CHECK(world.await(ticket).path.dgid == gid_of(6));

        // But its word is not renewed without asking the resolver again.
        world.core.on_name(name("node5"), std::nullopt);
        world.run_for(550s);
        neighbour(world, ip_of(5), gid_of(5));
        const auto again = world.ask(to(name("node5")));
        world.core.on_name(name("node5"), {{ip_of(5)}});
        world.turn();
        CHECK(world.await(again).path.dgid == gid_of(5));
    }
    SECTION("follow a system resolver that answers after a peer")
    {
        world.run_for(2s);
        peer_answers(world, 6);
        const Outcome peers_word = world.await(ticket);
        REQUIRE(peers_word.path.dgid == gid_of(6));
        CHECK(world.is_shared(to(name("node5"))));
        world.core.on_name(name("node5"), {{ip_of(5)}});
        CHECK_FALSE(world.is_shared(to(name("node5"))));
        CHECK(world.resolve(to(name("node5"))).path.dgid == gid_of(5));
    }
    SECTION("that a peer serves do not wait for a system resolver that has fallen silent")
    {
        world.core.on_name(name("node5"), {{Address::parse_ip("192.0.2.5").value()}});
        world.run_for(11min);
        const auto again = world.ask(to(name("node5")));
        world.run_for(2s);
        peer_answers(world, 6);
        REQUIRE(world.await(again));
        world.run_for(1min);
        CHECK(world.resolve(to(name("node5"))).elapsed == 0s);
    }
    SECTION("reach the system resolver a few at a time")
    {
        for (int i = 0; i < 100; ++i)
            world.ask(to(name("host" + std::to_string(i))));
        world.run_for(4s);
        CHECK(world.waiting() == 0);
        CHECK(world.rest.name_lookups.size() == limits::name_lookups / 2);

        world.ask(owned_by(Owner::kernel, to(name("another-owners"))));
        CHECK(world.rest.name_lookups.back() == name("another-owners"));
    }
}

TEST_CASE("unknown addresses fail side by side within the deadline, then at once")
{
    World world;
    const bool on_link = GENERATE(true, false);
    for (size_t node = 1; node <= 100; ++node)
        world.ask(to(ip_of(node, on_link)));
    world.run_for(3s);
    CHECK(world.waiting() == 0);
    CHECK(world.rest.peer_sends.size() == (on_link ? 200 : 300));

    const Outcome again = world.resolve(to(ip_of(1, on_link)));
    CHECK(again.cause == Cause::unknown_address);
    CHECK_FALSE(again.id);
    CHECK(world.queries() == 0);
}

TEST_CASE("one owner's flood of unknown addresses leaves room for the others")
{
    World world;
    for (size_t node = 1000; node < 3000; ++node)
        world.submit(to(ip_of(node)));
    world.turn();
    CHECK(world.rest.solicitations.size() <= limits::address_lookups);
    world.ask(owned_by(Owner::kernel, to(ip_of(5))));
    CHECK(world.rest.solicitations.back().address == ip_of(5));
}

TEST_CASE("peers get answers about our addresses only, at a bounded rate")
{
    World world;
    peer_sends(world, 5, {.tid = 1, .wanted = ip_of(9)});
    CHECK(world.rest.peer_sends.empty());
    for (unsigned i = 0; i < limits::peer_answers_per_second + 10; ++i)
        peer_sends(world, 5, {.tid = 2, .wanted = ip_of(0)});
    REQUIRE(world.rest.peer_sends.size() == limits::peer_answers_per_second);
    CHECK(world.rest.peer_sends.front().message.tid == 2);
    CHECK(world.rest.peer_sends.front().to.value().gid == gid_of(5));
}

TEST_CASE("peers cannot answer unasked, fill the cache, or make us ask the SA")
{
    World world;
    const auto ticket = world.ask(to(ip_of(5, false)));
    peer_sends(world, 7, {.is_answer = true, .tid = world.rest.peer_sends.at(0).message.tid + 1});
    CHECK(world.waiting() == 1);
    peer_answers(world, 5);
    CHECK(world.await(ticket).path.dgid == gid_of(5));

    for (size_t i = 0; i < limits::addresses / 2 + 10; ++i)
        peer_claims(world, 7, ip_of(1000 + i, false));
    CHECK(world.core.addresses().cache().answers().size() == limits::addresses / 2);
    CHECK(world.queries() == 1);
    CHECK_FALSE(world.resolve(to(ip_of(5, false))).id);
}

TEST_CASE("groups are joined again for a new SM, and what peers said is forgotten")
{
    World world;
    peer_claims(world, 5, ip_of(5, false));
    CHECK(world.resolve(to(ip_of(5, false))));
    world.port_event();
    CHECK(world.core.memberships().empty());
    world.run_for(1s + 1ms);
    CHECK(world.core.memberships().size() == 1);
    CHECK(world.resolve(to(ip_of(5, false))).cause == Cause::unknown_address);
}

TEST_CASE("a peer's answer survives a restart, with its age")
{
    World old;
    const auto ticket = old.ask(to(ip_of(5, false)));
    peer_answers(old, 5);
    old.await(ticket);
    const Duration pause = GENERATE(as<Duration>(), 1min, 11min);
    World next(old.subnet, {}, 2, old.now() + pause);
    next.core.restore(old.core.save().at(0));
    CHECK(static_cast<bool>(next.resolve(to(ip_of(5, false)))) == (pause < 10min));
}

TEST_CASE("route_prot acm takes the path from the group, and yields to the SA")
{
    World world(Subnet(8),
                policy_with([](Policy& p) { p.paths.source = PathPolicy::Source::multicast; }));
    const auto ticket = world.ask(to(ip_of(5, false)));
    CHECK(world.rest.peer_sends.at(0).message.groups.size() == 2);
    peer_answers(world, 5);
    const Path path = world.await(ticket).path;
    CHECK(path.dlid == world.subnet.nodes[5].lid);
    CHECK(mtu_bytes(path.mtu) == 2048);
    CHECK(world.queries() == 0);

    world.run_for(1s);
    world.resolve(in_mode(Request::Mode::query_sa, path_to(5)));
    world.run_for(1s);
    peer_claims(world, 5, ip_of(5, false));
    CHECK(mtu_bytes(world.resolve(path_to(5)).path.mtu) == 4096);
}
