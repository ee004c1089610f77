// SPDX-License-Identifier: MIT
// The daemon's side of the control socket: requests, labels and health.
#include "catch.hpp"
#include "metrics.hpp"

#include <utility>

using namespace ibr;
using namespace ibr::control;

namespace {

Command parse(const std::string& fields)
{
    return parse_request(R"({"version": 1, )" + fields + "}");
}

std::string refusal_of(const std::string& line)
try {
    parse_request(line);
    return "accepted";
} catch (const Refusal& refusal) {
    return fmt::format("{}: {}", refusal.code(), refusal.what());
}

struct NoRoutes : RoutingTable {
    route::Route look_up(int, const Address&) override { return {}; }
};

} // namespace

TEST_CASE("a control request is typed")
{
    const auto command = std::get<ExplainCommand>(parse(R"("command": "explain",
        "destination": "gid:fe80::3", "source": "lid:0x10", "pkey": "0x8001",
        "service_id": "0xffffffffffffffff")"));
    CHECK((command.destination == End{Gid{Gid::link_local_prefix, Guid{3}}}));
    CHECK((command.source.value_or(End{}) == End{Lid{16}}));
    CHECK(command.pkey.value_or(Partition{}).pkey.value == 0x8001);
    CHECK(command.service_id.value_or(ServiceId{}) == ServiceId{UINT64_MAX});
    CHECK(ports_named_in(parse(R"("command": "flush", "ports": ["a", "b:2"])")) ==
          std::vector<std::string>{"a:1", "b:2"});
    CHECK_FALSE(needs_privilege(parse(R"("command": "log-level")")));
    CHECK(needs_privilege(parse(R"("command": "log-level", "level": "error")")));
}

TEST_CASE("a request is written as it is read")
{
    for (const std::string fields :
         {R"("monitor")", R"("log-level","level":"debug")",
          R"("flush","ports":["a:1","b:2"],"destination":"n\u00f6de")",
          R"("flush","destinations":["a","lid:9","gid:fe80::3"])",
          R"("cache","destination":"fd00::1","pkey":"0x8001","addresses":false)",
          R"("explain","destination":"gid:fe80::3","source":"lid:9","no_cache":true)"}) {
        const std::string line = R"({"version":1,"command":)" + fields + "}";
        CHECK(request_line(parse_request(line)) == line);
    }
}

TEST_CASE("a refusal names the first fault of the request")
{
    CHECK(refusal_of("[]") == "bad_request: a request must be a JSON object on one line");
    CHECK(refusal_of(R"({"a": [[1]]})") == "bad_request: the request is nested too deeply");
    CHECK(refusal_of(R"({"command": "status"})") == "bad_version: 'version' must be 1");
    CHECK(refusal_of(R"({"version": 1})") == "unknown_command: the daemon has no command ''");
    const auto cache = [](const std::string& fields) {
        return refusal_of(R"({"version": 1, "command": "cache", )" + fields + "}");
    };
    CHECK(cache(R"("paths": 1, "x": 1)") == "bad_request: 'paths' must be true or false");
    CHECK(cache(R"("x\n": 1, "paths": 1)") == R"(bad_request: 'cache' has no field 'x\x0a')");
    CHECK(cache(R"("ports": [])") == "bad_request: 'ports' must be a list of at least one name");
    CHECK(cache(R"("pkey": "0x8000")") ==
          R"(bad_request: 'pkey' must be a P_Key in a string, such as "0xffff")");
    CHECK(refusal_of(R"({"version": 1, "command": "explain"})") ==
          fmt::format("bad_request: 'destination' must be {}", end_syntax));
}

TEST_CASE("a listed query has only the fields that it names")
{
    PathQuery query{{.dgid = {Gid::link_local_prefix, Guid{3}},
                     .sgid = {Gid::link_local_prefix, Guid{1}},
                     .reversible = true}};
    CHECK(json::to_text(query_fields(query)) == R"({"dgid":"fe80::3"})");
    query.has_qos_class = true;
    query.reversible = false;
    query.rate = with_selector(Selector::exactly, rate_code(10'000));
    CHECK(json::to_text(query_fields(query)) ==
          R"({"dgid":"fe80::3","rate_gbps":10.0,"qos_class":0,"reversible":false})");
}

TEST_CASE("a filter that cannot be read never widens a flush")
{
    for (const std::string filter :
         {R"("destination": "")", R"("destination": null)", R"("destination": 9)",
          R"("destination": "10.0.0.1\u0000")", R"("destination": "lid:49152")", R"("ports": [])",
          R"("ports": null)", R"("ports": "a:1")", R"("ports": [1])", R"("ports": [["a"]])",
          R"("ports": {"a": "b"})", R"("pkey": "0x8001")", R"("": 1)", R"("destinations": [])",
          R"("destinations": null)", R"("destinations": "a")", R"("destinations": [""])",
          R"("destinations": {})"})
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
        Omittable<PortNames> named;
        if (!ports.empty())
            named = PortNames{std::move(ports)};
        return assess(resolver, named, checked).problems.size();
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
