// SPDX-License-Identifier: MIT
#include "catch.hpp"
#include "metrics.hpp"

#include <utility>

using namespace ibr;
using namespace ibr::control;

namespace {

Command parse(const std::string& fields)
{
    return parse_command(R"({"version": 1, )" + fields + "}");
}

struct NoRoutes : Routes {
    std::optional<Address> source_for(const Address&) override { return std::nullopt; }
    bool is_on_link(int, const Address&) override { return false; }
};

} // namespace

TEST_CASE("a control request is typed")
{
    const Command command = parse(R"("command": "explain", "destination": "gid:fe80::3",
        "source": "lid:0x10", "pkey": "0x8001", "service_id": "0xffffffffffffffff")");
    CHECK((command.destination == End{Gid{Gid::link_local_prefix, Guid{3}}}));
    CHECK((command.source == End{Lid{16}}));
    CHECK(command.pkey.value == 0x8001);
    CHECK(command.service_id == UINT64_MAX);
    CHECK(parse(R"("command": "flush", "ports": ["a", "b:2"])").ports ==
          std::vector<std::string>{"a:1", "b:2"});
    CHECK_FALSE(parse(R"("command": "log-level")").needs_privilege());
    CHECK(parse(R"("command": "log-level", "level": "error")").needs_privilege());
}

TEST_CASE("a filter that cannot be read never widens a flush")
{
    for (const std::string filter :
         {R"("destination": "")", R"("destination": null)", R"("destination": 9)",
          R"("destination": "10.0.0.1\u0000")", R"("destination": "lid:49152")", R"("ports": [])",
          R"("ports": null)", R"("ports": "a:1")", R"("ports": [1])", R"("ports": [["a"]])",
          R"("ports": {"a": "b"})", R"("pkey": "0x8001")", R"("": 1)"})
        CHECK_THROWS_AS(parse(R"("command": "flush", )" + filter), Refusal);
    CHECK_THROWS_AS(parse(R"("command": "explain")"), Refusal);
}

TEST_CASE("label values are escaped")
{
    CHECK(label("port", "a\"b\\c\n") == R"(port="a\"b\\c\\x0a")");
}

TEST_CASE("an uncabled second port is healthy unless it is asked about")
{
    NoRoutes routes;
    const Time now{std::chrono::hours(1)};
    Resolver resolver({}, routes, now, 1);
    const auto problems = [&](std::vector<std::string> ports, Time checked) {
        return assess(resolver, {.ports = std::move(ports)}, checked).problems.size();
    };
    CHECK(problems({}, now) == 1);

    resolver.update_port(PortId{1}, {.device = "hca",
                                     .active = true,
                                     .lid = Lid{2},
                                     .sm_lid = Lid{1},
                                     .gids = {{Gid::link_local_prefix, Guid{3}}},
                                     .pkeys = {{0xffff}}});
    resolver.update_port(PortId{2}, {.device = "hca", .number = 2});
    resolver.step();
    CHECK(problems({}, now) == 1);

    REQUIRE(resolver.outbox().sa_sends.size() == 1);
    resolver.on_sa_reply(
        PortId{1}, {.tid = resolver.outbox().sa_sends.front().tid, .status = sa::Status::refused});
    CHECK(problems({}, now) == 0);
    CHECK(problems({"hca:1"}, now) == 0);
    CHECK(problems({"hca:1", "hca:2"}, now) == 1);
    CHECK(problems({}, now + std::chrono::seconds(3)) == 1);
}

TEST_CASE("a check asks the SA even while the session is backing off")
{
    NoRoutes routes;
    Time now{std::chrono::hours(1)};
    Resolver resolver({}, routes, now, 1);
    resolver.update_port(PortId{1}, {.device = "hca", .active = true, .sm_lid = Lid{1}});
    for (int refusals = 0; refusals < 5; ++refusals) {
        resolver.start_turn(now += std::chrono::minutes(1));
        resolver.check_sa();
        resolver.step();
        const auto sent = std::exchange(resolver.outbox().sa_sends, {});
        REQUIRE(sent.size() == 1);
        resolver.on_sa_reply(PortId{1}, {.tid = sent.front().tid, .status = sa::Status::refused});
    }
    resolver.start_turn(now + std::chrono::seconds(3));
    resolver.check_sa();
    resolver.step();
    CHECK(resolver.outbox().sa_sends.size() == 1);
}
