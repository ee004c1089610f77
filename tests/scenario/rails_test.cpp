// SPDX-License-Identifier: MIT
// A node with eight ports: which of them a lookup leaves from, and which rails a host is on.
#include "support.hpp"

#include <fmt/format.h>

#include <numeric>
#include <utility>

using namespace ibr;
using namespace ibr::scenario;

namespace {

constexpr size_t rail_count = 8;
constexpr size_t peer_node = 5;

PortId port_of(size_t rail)
{
    return static_cast<PortId>(rail + 1);
}

// Rail 0 has the usual GIDs. Every rail's GUIDs are its own.
Gid gid_on(size_t rail, size_t node)
{
    return gid_of(rail * 1'000 + node);
}

Address address_on(size_t rail, size_t node)
{
    return Address::parse(fmt::format("10.{}.0.{}", rail, node + 1)).value();
}

// Interface N + 1 is rail N's, and has 10.N.0.0/16.
struct RailRoutes : RoutingTable {
    route::Route look_up(int interface, const Address& destination) override
    {
        const auto rail = static_cast<size_t>(destination.bytes()[1]);
        const int own = static_cast<int>(share_one_network ? 0 : rail) + 1;
        if (destination.bytes()[0] != 10 ||
            (interface != 0 && interface != own && !share_one_network))
            return {};
        return {route::Prefix{address_on(rail, 0), 16}, FakeRoutes::main_table,
                interface != 0 ? interface : own, true, address_on(own - 1, 0)};
    }

    bool share_one_network = false;
};

// Each rail is a subnet of its own, with the same prefix and the same LIDs.
class RailNode {
public:
    explicit RailNode(const Policy& policy = {}) : core(policy, routes, start_time, 1)
    {
        std::vector<Interface> interfaces;
        for (size_t rail = 0; rail < rail_count; ++rail) {
            core.update_port(port_of(rail), port_info(rail));
            interfaces.push_back({static_cast<int>(rail) + 1,
                                  fmt::format("ib{}", rail),
                                  gid_on(rail, 0).guid,
                                  default_pkey,
                                  {address_on(rail, 0)}});
        }
        core.set_interfaces(interfaces);
    }

    [[nodiscard]] PortInfo port_info(size_t rail) const
    {
        PortInfo info = subnet_.port_info();
        info.device = fmt::format("mlx5_{}", rail);
        info.gids = {gid_on(rail, 0)};
        return info;
    }

    Outcome resolve(const Request& request)
    {
        asked.clear();
        const auto result = core.submit(request);
        if (const auto* outcome = std::get_if<Outcome>(&result))
            return *outcome;
        for (;;) {
            core.step();
            const Outbox out = std::exchange(core.outbox(), {});
            if (!out.replies.empty())
                return out.replies.front().outcome;
            core.start_turn(out.empty() ? core.next_deadline() : core.now() + 1ms);
            serve(out);
        }
    }

    RailRoutes routes;
    Resolver core;
    std::vector<Address> addresses_of_name;
    std::set<size_t> silent;   // the rails whose SA is dead
    std::vector<size_t> asked; // the rail of each path query of the last lookup

private:
    void serve(const Outbox& out)
    {
        for (const SaSend& send : out.sa_sends)
            answer(send);
        for (const Address& name : out.name_lookups)
            core.on_name(name, addresses_of_name);
        for (const auto& [interface, address] : out.solicitations) {
            const std::string_view bytes = address.bytes();
            core.on_neighbour(interface, address, gid_on(bytes[1], bytes[3] - 1), core.now());
        }
    }

    void answer(SaSend send)
    {
        const size_t rail = static_cast<size_t>(send.port) - 1;
        auto* get = std::get_if<sa::GetPath>(&send.query);
        const PathQuery original = get ? get->query : PathQuery{};
        if (get) {
            asked.push_back(rail);
            // The Subnet knows only rail 0's GIDs.
            get->query.sgid = gid_of(0);
            if (original.dgid)
                get->query.dgid = original.dgid.guid == gid_on(rail, peer_node).guid
                                      ? gid_of(peer_node)
                                      : gid_of(999);
        }
        sa::Reply reply = subnet_.answer(send);
        if (auto* paths = std::get_if<std::vector<Path>>(&reply.body); get && paths)
            for (Path& path : *paths)
                std::tie(path.sgid, path.dgid) = std::pair{original.sgid, gid_on(rail, peer_node)};
        if (!silent.contains(rail))
            core.on_sa_reply(send.port, reply);
    }

    Subnet subnet_{8};
};

Request path_to_gid(const Gid& gid)
{
    return {.hint = {{.dgid = gid}}, .owner = Owner::first_client};
}

Request path_to_peer_by_name()
{
    return {.destination = Address::name("peer"), .owner = Owner::first_client};
}

std::vector<Address> addresses_on_every_rail()
{
    // Its Ethernet addresses come first, as they often do.
    std::vector<Address> addresses{Address::parse("192.0.2.6").value(),
                                   Address::parse("198.51.100.6").value()};
    for (size_t rail = 0; rail < rail_count; ++rail)
        addresses.push_back(address_on(rail, peer_node));
    return addresses;
}

std::vector<size_t> rails_up_to(size_t last)
{
    std::vector<size_t> rails(last + 1);
    std::iota(rails.begin(), rails.end(), 0);
    return rails;
}

void take_down(RailNode& node, size_t rail)
{
    PortInfo info = node.port_info(rail);
    info.active = false;
    node.core.update_port(port_of(rail), info);
}

} // namespace

TEST_CASE("a lookup by GID tries each port in turn, and stops at the one that reaches it")
{
    // Even if no failure is kept for later requests, this one must not start over for ever.
    RailNode node(policy_with([](Policy& policy) { policy.paths.failure_age = {}; }));
    const size_t rail = GENERATE(range<size_t>(0, rail_count));
    const Outcome outcome = node.resolve(path_to_gid(gid_on(rail, peer_node)));
    REQUIRE(outcome);
    CHECK(outcome.path.sgid == gid_on(rail, 0));
    CHECK(outcome.endpoint.value().port == port_of(rail));
    CHECK(node.asked == rails_up_to(rail));
    // That keeps it from librdmacm and the shim in the shared table.
    CHECK((outcome.omission == Cause::no_path) == (rail != 0));
}

TEST_CASE("while a later port has the path, the earlier SAs are not asked again")
{
    RailNode node(policy_with([](Policy& policy) { policy.paths.failure_age = {}; }));
    Request request = path_to_gid(gid_on(5, peer_node));
    node.resolve(request);
    node.core.start_turn(node.core.now() + 1min);
    request.mode = Request::Mode::nodelay;
    const Outcome again = node.resolve(request);
    CHECK(again.path.sgid == gid_on(5, 0));
    CHECK(again.omission == Cause::no_path);
}

TEST_CASE("the system resolver never overrides a name in the hosts file")
{
    RailNode node;
    node.addresses_of_name = addresses_on_every_rail();
    node.core.set_hosts({{Address::name("peer").value(), gid_of(999)}});
    Request request = path_to_peer_by_name();
    if (GENERATE(false, true))
        request.source = address_on(3, 0);
    CHECK(node.resolve(request).cause == Cause::no_path);
}

TEST_CASE("a name's second address is shared only until the first may be back")
{
    RailNode node;
    node.addresses_of_name = {address_on(0, peer_node + 1), address_on(1, peer_node)};
    const Outcome outcome = node.resolve(path_to_peer_by_name());
    CHECK(outcome.path.dgid == gid_on(1, peer_node));
    CHECK(outcome.good_until == node.core.now() + node.core.policy().paths.failure_age);
}

TEST_CASE("an absent GID costs each port one query, and none while that is remembered")
{
    RailNode node;
    CHECK(node.resolve(path_to_gid(gid_of(999))).cause == Cause::no_path);
    CHECK(node.asked == rails_up_to(rail_count - 1));
    CHECK(node.resolve(path_to_gid(gid_of(999))).cause == Cause::no_path);
    CHECK(node.asked.empty());
}

TEST_CASE("a request that picks a port, or names a LID, tries no other")
{
    RailNode node;
    Request request = path_to_gid(gid_on(3, peer_node));
    SECTION("by its GID")
    {
        request.hint.sgid = gid_on(0, 0);
    }
    SECTION("by its address")
    {
        request.source = address_on(0, 0);
    }
    SECTION("as the kernel does")
    {
        request.port = port_of(0);
    }
    SECTION("by leaving the choice to rdma_cm")
    {
        node.resolve(path_to(peer_node)); // until the SA has said that QoS is off
        request.hint.pkey = default_pkey;
        request.caller = GENERATE(Caller::librdmacm, Caller::shim);
    }
    SECTION("as the old shim may")
    {
        request.may_be_old_shim = true;
    }
    SECTION("a LID")
    {
        request = path_to_lid(Lid{999});
    }
    CHECK(node.resolve(request).cause == Cause::no_path);
    CHECK(node.asked == rails_up_to(0));
}

TEST_CASE("a subnet prefix that some ports have rules out the others")
{
    RailNode node;
    for (const size_t rail : {2, 6}) {
        PortInfo info = node.port_info(rail);
        info.gids.front().prefix = other_subnet;
        node.core.update_port(port_of(rail), info);
    }
    CHECK_FALSE(node.resolve(path_to_gid({other_subnet, gid_of(999).guid})));
    CHECK(node.asked == std::vector<size_t>{2, 6});
}

TEST_CASE("a port that is down is passed over, and a GID is not called absent while an SA is dead")
{
    RailNode node;
    take_down(node, 1);
    node.silent = {2};
    // The first lookup waits out its time on the dead SA.
    CHECK(node.resolve(path_to_gid(gid_on(3, peer_node))).cause == Cause::sa_down);
    CHECK(node.resolve(path_to_gid(gid_on(4, peer_node))).path.sgid == gid_on(4, 0));
    CHECK(node.resolve(path_to_gid(gid_of(999))).cause == Cause::sa_down);
    CHECK(std::ranges::count(node.asked, 1) == 0);
}

TEST_CASE("a name stands for its address on the rail that the source picks")
{
    RailNode node;
    node.addresses_of_name = addresses_on_every_rail();
    std::vector<Host> hosts;
    const auto [lists_addresses, lists_name] =
        GENERATE(std::pair{false, false}, std::pair{true, false}, std::pair{true, true});
    for (size_t rail = 0; lists_addresses && rail < rail_count; ++rail)
        hosts.push_back({address_on(rail, peer_node), gid_on(rail, peer_node)});
    if (lists_name)
        hosts.push_back({Address::name("peer").value(), gid_on(0, peer_node)});
    std::ranges::sort(hosts, std::less{}, &Host::address);
    node.core.set_hosts(hosts);

    for (size_t rail = 0; rail < rail_count; ++rail) {
        Request by_address = path_to_peer_by_name();
        by_address.source = address_on(rail, 0);
        Request by_gid = path_to_peer_by_name();
        by_gid.hint.sgid = gid_on(rail, 0);
        for (const Request& request : {by_address, by_gid}) {
            const Path path = node.resolve(request).path;
            CHECK(path.sgid == gid_on(rail, 0));
            CHECK(path.dgid == gid_on(rail, peer_node));
        }
    }
}

TEST_CASE("without a source, a name takes the first of its rails that is up")
{
    RailNode node;
    node.addresses_of_name = addresses_on_every_rail();
    CHECK(node.resolve(path_to_peer_by_name()).path.dgid == gid_on(0, peer_node));
    take_down(node, 0);
    CHECK(node.resolve(path_to_peer_by_name()).path.dgid == gid_on(1, peer_node));
}

TEST_CASE("a name in the hosts file is found on whichever rail has its GID")
{
    RailNode node;
    node.core.set_hosts({{Address::name("peer").value(), gid_on(6, peer_node)}});
    CHECK(node.resolve(path_to_peer_by_name()).path.sgid == gid_on(6, 0));
}

TEST_CASE("a host's rails pair each port that is up with one address, and cost the SA nothing")
{
    RailNode node;
    node.routes.share_one_network = GENERATE(false, true);
    node.addresses_of_name = addresses_on_every_rail();
    std::ranges::reverse(node.addresses_of_name);
    Request request = path_to_peer_by_name();
    request.rails_only = true;

    std::vector<Rail> expected;
    for (size_t rail = 0; rail < rail_count; ++rail)
        expected.push_back(
            {{port_of(rail), default_pkey.partition()}, address_on(rail, peer_node)});
    CHECK(node.resolve(request).rails == expected);
    CHECK(node.asked.empty());

    take_down(node, 2);
    const std::vector<Rail> rest = node.resolve(request).rails;
    CHECK(rest.size() == (node.routes.share_one_network ? rail_count : rail_count - 1));
    CHECK(std::ranges::none_of(rest,
                               [](const Rail& rail) { return rail.endpoint.port == port_of(2); }));
}

TEST_CASE("a partition's own line in the hosts file is a rail")
{
    RailNode node;
    const Address name = Address::name("peer").value();
    node.core.set_hosts({{name, gid_on(0, peer_node)}, {name, gid_on(0, peer_node), storage_pkey}});
    Request request = path_to_peer_by_name();
    request.rails_only = true;
    CHECK(node.resolve(request).rails ==
          std::vector<Rail>{{{port_of(0), storage_pkey.partition()}, name}});
}
