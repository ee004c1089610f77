// SPDX-License-Identifier: MIT
// Callers that ask in the kernel's place: when they are answered, and how long they wait.
#include "support.hpp"

#include <utility>

using namespace ibr;
using namespace ibr::scenario;

namespace {

constexpr uint64_t nvme_service = 0x0106'0000 + 4420;
constexpr Pkey limited_storage_pkey{storage_pkey.partition()};

// Node 0, knowing its IPoIB neighbours up to node 9.
struct Node : World {
    explicit Node(Subnet initial = Subnet(64), const Policy& policy = {})
        : World(std::move(initial), policy)
    {
        for (size_t node = 1; node <= 9; ++node)
            core.on_neighbour(FakeRoutes::interface, ip_of(node), gid_of(node), now());
    }

    [[nodiscard]] uint64_t counted(Cause cause) const
    {
        return core.stats().outcomes.at(static_cast<size_t>(cause));
    }
};

Subnet with_qos()
{
    Subnet subnet(64);
    subnet.qos = true;
    subnet.sl_by_service[nvme_service] = 3;
    return subnet;
}

Request by(Caller caller, Request request)
{
    request.caller = caller;
    request.owner = caller == Caller::kernel ? Owner::kernel : Owner::first_client;
    return request;
}

Request getaddrinfo(size_t node, Caller caller = Caller::librdmacm)
{
    return by(caller, {.destination = ip_of(node)});
}

Request resolve_route(size_t node, Caller caller = Caller::librdmacm)
{
    return by(caller, {.source = ip_of(0), .destination = ip_of(node)});
}

// What rdma_cm sends for an IPv4 address, with no type of service.
Request from_kernel(size_t node, Pkey pkey = default_pkey)
{
    Request request = path_to(node, {.sgid = gid_of(0), .service_id = nvme_service, .pkey = pkey});
    request.hint.has_qos_class = true;
    request.port = our_port;
    return by(Caller::kernel, request);
}

bool is_refused_at_once(const Outcome& outcome, Cause cause)
{
    return outcome.cause == cause && !outcome.id;
}

} // namespace

TEST_CASE("without QoS, librdmacm, the shim, the kernel and ib_acme share one path")
{
    Node world;
    const Path path = world.resolve(resolve_route(5)).path;
    CHECK(path.dlid == world.subnet.nodes[5].lid);
    Request shim = getaddrinfo(5, Caller::shim);
    shim.hint.service_id = nvme_service;
    for (const Request& request : {shim, from_kernel(5), getaddrinfo(5, Caller::acm)})
        CHECK(world.resolve(request).path == path);
    CHECK(world.queries() == 1);
}

TEST_CASE("with QoS, whoever leaves out the service ID is left to the kernel, even on a hit")
{
    const bool by_setting = GENERATE(false, true);
    Node world(by_setting ? Subnet(64) : with_qos(), policy_with([&](Policy& policy) {
                   if (by_setting)
                       policy.paths.service_id = PathPolicy::ServiceId::always;
               }));
    const Outcome plain = world.resolve(getaddrinfo(5, Caller::acm));
    CHECK(plain);
    CHECK(plain.omission == Cause::qos_enabled);

    Request with_hint = getaddrinfo(5);
    with_hint.hint.service_id = nvme_service; // the type of service is still missing
    for (const Request& request : {getaddrinfo(5), resolve_route(5), getaddrinfo(6), with_hint,
                                   resolve_route(5, Caller::shim)})
        CHECK(is_refused_at_once(world.resolve(request), Cause::qos_enabled));
    world.run_for(1s);
    CHECK(world.queries() == 1);
    CHECK(world.counted(Cause::qos_enabled) == 5);
    CHECK(world.core.stats().total.at(static_cast<size_t>(acm::Counter::error)) == 0);
}

TEST_CASE("with QoS, the shim's service ID gets the kernel's path by the kernel's query")
{
    Node world(with_qos());
    Request shim = getaddrinfo(5, Caller::shim);
    shim.hint.service_id = nvme_service;
    shim.hint.has_qos_class = true;
    const Outcome outcome = world.resolve(shim);
    CHECK(outcome.path.sl == 3);
    CHECK(outcome.omission == Cause::qos_enabled);
    CHECK(world.resolve(from_kernel(5)).path == outcome.path);
    CHECK(world.queries() == 1);
}

TEST_CASE("librdmacm is left to the kernel until the present SA has said that QoS is off")
{
    Node world;
    CHECK(world.resolve(getaddrinfo(5)));
    SECTION("after a port event")
    {
        world.port_event();
    }
    SECTION("after an idle spell")
    {
        world.run_for(11min);
    }
    CHECK(is_refused_at_once(world.resolve(getaddrinfo(5)), Cause::qos_unknown));
    world.subnet.qos = GENERATE(false, true);
    world.port_event();
    world.run_for(2s);
    world.core.on_neighbour(FakeRoutes::interface, ip_of(5), gid_of(5), world.now());
    CHECK(world.resolve(getaddrinfo(5)).cause ==
          (world.subnet.qos ? Cause::qos_enabled : Cause::none));
}

TEST_CASE("a client that comes back only when its answer lapses never finds QoS unknown")
{
    Node world;
    for (const Time end = world.now() + 1h; world.now() < end;) {
        const Outcome outcome =
            world.resolve(by(Caller::librdmacm, path_to(5, {.pkey = default_pkey})));
        REQUIRE(outcome);
        world.run_for(std::max<Duration>(outcome.good_until - world.now(), 1s));
    }
}

TEST_CASE("a GID without a P_Key is left to the kernel where there are several partitions")
{
    Node world;
    const Caller caller = GENERATE(Caller::librdmacm, Caller::shim);
    const Request by_gid = by(caller, path_to(5, {.sgid = gid_of(0), .service_id = nvme_service}));
    CHECK(is_refused_at_once(world.resolve(by_gid), Cause::several_partitions));
    CHECK(world.resolve(path_to(5)).omission == Cause::several_partitions);
    CHECK(world.resolve(by(caller, path_to(5, {.pkey = storage_pkey}))).path.pkey == storage_pkey);

    PortInfo one_partition = world.subnet.port_info();
    one_partition.pkeys = {default_pkey};
    world.core.on_port_event(our_port);
    world.core.update_port(our_port, one_partition);
    world.run_for(2s);
    CHECK(world.resolve(by_gid).path.pkey == default_pkey);

    // Without a source, the partition that the program means may be on another port.
    PortInfo other = one_partition;
    other.number = 2;
    other.gids = {gid_of(1000)};
    other.pkeys = {storage_pkey};
    world.on_query = [](const SaSend&) {};
    world.core.update_port(PortId{2}, other);
    CHECK(world.resolve(by_gid));
    CHECK(is_refused_at_once(world.resolve(by(caller, path_to(5))), Cause::several_partitions));
}

TEST_CASE("another network namespace is left to the kernel, unless it asks as ib_acme does")
{
    Node world;
    for (const Caller caller : {Caller::acm, Caller::librdmacm, Caller::shim}) {
        Request request = getaddrinfo(5, caller);
        request.from_other_namespace = true;
        CHECK(world.resolve(request).cause ==
              (caller == Caller::acm ? Cause::none : Cause::other_namespace));
    }
}

TEST_CASE("a limited member gets the P_Key that the SA would repeat to the kernel")
{
    Subnet subnet(64);
    subnet.nodes[0].is_full_member = false;
    Node world(subnet);
    world.core.set_interfaces(
        {{FakeRoutes::interface, "ib0.8001", gid_of(0).guid, storage_pkey, {ip_of(0)}}});
    world.core.on_neighbour(FakeRoutes::interface, ip_of(5), gid_of(5), world.now());

    CHECK(world.resolve(getaddrinfo(5, Caller::acm)).path.pkey == limited_storage_pkey);
    CHECK(world.resolve(getaddrinfo(5)).path.pkey == storage_pkey);
    for (const Pkey pkey : {storage_pkey, limited_storage_pkey})
        CHECK(world.resolve(from_kernel(5, pkey)).path.pkey == pkey);
    CHECK(world.queries() == 1);
}

TEST_CASE("librdmacm gets the SA's path to our own address, as the kernel does")
{
    Node world;
    CHECK(world.resolve(getaddrinfo(0, Caller::acm)));
    CHECK(world.queries() == 0);
    CHECK(world.resolve(getaddrinfo(0)).path == world.resolve(from_kernel(0)).path);
    CHECK(world.queries() == 1);
}

TEST_CASE("librdmacm waits 20 ms with a source and 500 ms without, and the kernel joins its lookup")
{
    Node world(Subnet(64), without_bulk());
    // The first attempt is lost, and the second answered after half a second and a bit.
    world.fate = [first = true](const SaSend&) mutable {
        return Fate{.delay = 180ms, .lost = std::exchange(first, false)};
    };
    Request by_gid = by(Caller::librdmacm, path_to(5, {.sgid = gid_of(0), .pkey = default_pkey}));
    const auto [request, limit] = GENERATE_COPY(Catch::Generators::table<Request, Duration>(
        {{resolve_route(5), 20ms}, {by_gid, 20ms}, {getaddrinfo(5), 500ms}}));
    const Outcome refusal = world.resolve(request);
    CHECK(refusal.cause == Cause::wait_limit);
    CHECK(refusal.elapsed == limit);

    const Outcome joined = world.resolve(from_kernel(5));
    CHECK(joined);
    CHECK(joined.elapsed > 0s);
    CHECK(world.resolve(request).path == joined.path);
    CHECK(world.queries() == 2);
}

TEST_CASE("the lookup of a refused request goes on from the address to the path")
{
    Node world;
    CHECK(world.resolve(resolve_route(20)).cause == Cause::wait_limit);
    world.core.on_neighbour(FakeRoutes::interface, ip_of(20), gid_of(20), world.now());
    world.run_for(10ms);
    CHECK(world.queries() == 1);
    CHECK(!world.resolve(from_kernel(20)).id);
}

TEST_CASE("librdmacm does not wait at all for an SA that is known to be slow")
{
    Node world(Subnet(64), without_bulk());
    CHECK(world.resolve(resolve_route(9)));
    SECTION("its last reply was late")
    {
        world.fate = always({.delay = 150ms});
        world.resolve(path_to(20));
    }
    SECTION("it has gone silent")
    {
        world.fate = always({.delay = 300ms});
        world.ask(path_to(20));
        world.run_for(100ms);
    }
    SECTION("many queries wait for it")
    {
        world.fate = always({.delay = 15ms});
        world.resolve(path_to(20));
        for (uint32_t flow = 1; flow <= 500; ++flow)
            world.submit(path_to(40, {.flow_label = flow}));
    }
    CHECK(is_refused_at_once(world.resolve(resolve_route(5)), Cause::sa_slow));
    CHECK(is_refused_at_once(world.resolve(getaddrinfo(6)), Cause::sa_slow));
    CHECK(world.resolve(resolve_route(9)));
    world.run_for(3s);
    CHECK(world.resolve(resolve_route(5)));

    world.fate = always({});
    world.resolve(path_to(21));
    CHECK(world.resolve(resolve_route(7)));
}

TEST_CASE("one process's waits for dead addresses do not add up")
{
    Node world;
    CHECK(world.resolve(getaddrinfo(30)).elapsed == 500ms);
    CHECK(is_refused_at_once(world.resolve(getaddrinfo(31)), Cause::wait_limit));
    CHECK(world.resolve(owned_by(Owner{99}, getaddrinfo(5))));
    CHECK(world.resolve(getaddrinfo(5)));
    world.run_for(5s);
    CHECK(world.core.requests().prefetches() == 0);
    CHECK(world.resolve(getaddrinfo(6)));
}

TEST_CASE("other callers wait as long as server.timeout allows, and the limits are settings")
{
    Node world(Subnet(64), policy_with([](Policy& policy) {
                   policy.librdmacm.route_wait = 0s;
                   policy.librdmacm.addrinfo_wait = 1min;
               }));
    world.fate = always({.delay = 700ms});
    CHECK(is_refused_at_once(world.resolve(resolve_route(4)), Cause::wait_limit));
    const Outcome patient = world.resolve(getaddrinfo(5));
    CHECK(patient);
    CHECK(patient.elapsed >= 700ms);
    CHECK(world.resolve(resolve_route(6, Caller::acm)));
    CHECK(world.resolve(getaddrinfo(7, Caller::shim)));
}

TEST_CASE("a path through a router is left to the kernel, which may have a resolver for it")
{
    Node world;
    const Gid beyond{other_subnet, gid_of(20).guid};
    world.core.on_neighbour(FakeRoutes::interface, ip_of(20), beyond, world.now());
    for (const Caller caller : {Caller::librdmacm, Caller::shim})
        CHECK(world.resolve(resolve_route(20, caller)).cause == Cause::routed);
    CHECK(world.queries() == 0);

    const Outcome asked_directly = world.resolve(getaddrinfo(20, Caller::acm));
    CHECK(asked_directly.path.dlid == world.subnet.nodes.back().lid);
    CHECK(asked_directly.omission == Cause::routed);
    CHECK(world.resolve(getaddrinfo(20)).cause == Cause::routed);
}
