// SPDX-License-Identifier: MIT
// Tests reading and writing ibresolved.yaml.
#include "config_support.hpp"
#include "settings.hpp"

#include <fmt/format.h>

using namespace ibr;
using namespace ibr::config;
using namespace std::chrono_literals;

namespace {

Config parse(const std::string& text, Config config = {})
{
    std::istringstream input(text);
    read_yaml(input, "/etc/test.yaml", config);
    return config;
}

Message error_in(const std::string& text)
{
    return error_from([&] { parse(text); });
}

std::string source_file(const std::string& name)
{
    std::ostringstream text;
    text << std::ifstream(SOURCE_DIR "/" + name).rdbuf();
    return text.str();
}

const std::string everything = R"(server:
  runtime_dir: /run/test
  tcp: false
  listen: "::1"
  port: 0
  librdmacm: no
  max_clients: 7
  timeout: 1500ms
  pid_file: /run/test.pid
librdmacm: {strict: false, route_wait: 0, addrinfo_wait: 2s}
ports.exclude: [mlx5_2, "mlx4_*:2"]
endpoints:
  - {device: mlx5_1, port: 2, pkey: 8001, addresses: [Node1, 192.0.2.1, "2001:db8::"]}
  - {addresses: "null"}
addresses:
  hosts_file: rdma/hosts
  max_age: 2h
  failure_age: 0
  neighbours: false
  system_resolver: false
paths:
  max_age: 1d
  failure_age: 1s
  serve_stale: 0s
  capacity: 1000
  service_id: never
  source: multicast
  loopback: sa
  route_file: ./routes
sa: {timeout: 50ms, retries: 5, max_window: 2, notices: true, bulk: false}
multicast: {enabled: false, min_mtu: 4096, min_rate: 2.5}
map:
  urls: [http://sm1/map, "file:///shared/map/"]
  public_keys: ed25519:Ab01000000000000000000000000000000000000000000000000000000000000
  folder: maps
  interval: 500ms
kernel.enabled: false
shared_table.enabled: false
log: {level: debug, file: /var/log/test}
)";

const Config everything_means = {
    .server = {"/run/test", false, "::1", 0, false, 7, "/run/test.pid"},
    .policy = {.request_timeout = 1500ms,
               .librdmacm = {false, 0s, 2s},
               .paths = {24h, 1s, 0s, 1000, PathPolicy::ServiceId::never,
                         PathPolicy::Source::multicast, PathPolicy::Loopback::sa},
               .addresses = {2h, 0s, false, false},
               .sa = {50ms, 5, 2, true, false},
               .multicast = {false, 4096, 2500}},
    .excluded_ports = {{"mlx5_2", "mlx4_*:2"}},
    .endpoints =
        {{"mlx5_1", 2, {0x8001}, {address("node1"), address("192.0.2.1"), address("2001:db8::")}},
         {"", 1, {}, {address("null")}}},
    .hosts_file = "/etc/rdma/hosts",
    .route_file = "/etc/routes",
    .map = {{"http://sm1/map", "file:///shared/map/"}, {{0xab, 1}}, "/etc/maps", 500ms},
    .kernel = false,
    .shared_table = false,
    .log_level = LogLevel::debug,
    .log_file = "/var/log/test",
};

} // namespace

TEST_CASE("every key is read, however the file was saved")
{
    for (const Setting& setting : settings())
        CHECK(setting.format(everything_means) != setting.format({}));
    for (const auto& text : saved_forms(everything)) {
        CAPTURE(text.substr(0, 60));
        CHECK(parse(text) == everything_means);
    }
}

TEST_CASE("each key changes its own setting alone, and is written back")
{
    for (const Setting& setting : settings()) {
        const Config config =
            parse(fmt::format("{}: '{}'", setting.key, setting.format(everything_means)));
        for (const Setting& other : settings())
            CHECK(other.format(config) ==
                  other.format(&other == &setting ? everything_means : Config{}));
    }
    CHECK(parse(write_yaml(everything_means)) == everything_means);
    CHECK(write_yaml(parse("paths.max_age: 120s")) == "paths:\n  max_age: 2m\n");
}

TEST_CASE("keys and words match in any case, and tabs may indent")
{
    CHECK(parse("endpoints:\n-\tport: 2\n\tpkey: 1") == parse("endpoints: [{port: 2, pkey: 1}]"));
    CHECK(parse("PATHS: {Max_Age: 3 M, SOURCE: Multicast}") ==
          parse("paths:\n\tmax_age: 3m\n  source: multicast"));
}

TEST_CASE("a no-break space inside a path is part of the path")
{
    // '~' stands for a no-break space.
    const auto spaced = [](const char* text) { return replaced(text, '~', "\xc2\xa0"); };
    const std::pair<const char*, const char*> cases[] = {
        {"log.file: \"/a~b\"", "/a~b"},
        {"log.file: '/a~b'", "/a~b"},
        {R"(log.file: "/a\_b\u00e0\_\u2820\xa0")", "/a~b\u00e0~\u2820~"},
        {R"(log.file: '/a\_b')", R"(/a\_b)"},
        {"log.file: /a~b", "/a~b"},
        {"log.file: /a ~~ b c", "/a ~~ b c"},
        {"log.file: /a,~b", "/a,~b"},
        {"log.file: '/it''s:~#~'", "/it's:~#~"},
        {"log.file: >-~\n~~/a~b", "/a~b"},
        {"log:~\n~~file~:~~/a~b~~#~comment", "/a~b"},
        {"log:~{~level:~info~,~file:~/a~b~}~", "/a~b"},
        {"server.pid_file:~&path~/a~b\nlog.file:~*path~", "/a~b"},
        {"{sa:~null~,~log.file:~null~}", ""},
        {"?~log\n:~file:~/a~b", "/a~b"},
    };
    for (const auto& [text, path] : cases) {
        CAPTURE(text);
        const Config config = parse(spaced(text));
        CHECK(config.log_file == spaced(path));
        CHECK(parse(write_yaml(config)) == config);
    }
    CHECK(error_in("log.file: /a\tb") == "cannot be '/a\\x09b'");
    CHECK(error_in("log.file: \"/a\\t\"") == "cannot be '/a\\x09'");
    CHECK(parse(spaced("paths.max_age: '3~m'\nports.exclude: a,~b~c")) ==
          parse("paths.max_age: 3m\nports.exclude: [a, b, c]"));
}

TEST_CASE("a path in UTF-16 keeps characters beyond the basic plane")
{
    for (const bool big_endian : {false, true})
        CHECK(parse(as_utf16(u"log.file: /\u00e9\u20ac\U00020bb7", big_endian)).log_file ==
              "/\xc3\xa9\xe2\x82\xac\xf0\xa0\xae\xb7");
}

TEST_CASE("an empty file or section changes nothing")
{
    for (const char* text :
         {"", "# nothing\n", "---\n", "---\n...\n", "{}", "paths:\nsa: {}\nendpoints:\n"})
        CHECK(parse(text, everything_means) == everything_means);
    CHECK(parse("log.file:", everything_means).log_file.empty());
}

TEST_CASE("the example shows every key with its default")
{
    const std::string example = source_file("config/ibresolved.yaml");
    CHECK(parse(example, everything_means) == everything_means);
    std::istringstream lines(example);
    std::string uncommented;
    for (std::string line; std::getline(lines, line);)
        if (line.size() > 1 && line[1] != ' ')
            uncommented += line.substr(1) + '\n';
    CHECK(parse(uncommented, everything_means) == Config{});
}

TEST_CASE("the manual and the reference give every key with its default")
{
    const Message manual{source_file("man/ibresolved.yaml.5.scd")};
    const Message reference{source_file("docs/configuration.md")};
    for (const Setting& setting : settings()) {
        const std::string value = setting.format({});
        const std::string shown = value.empty() ? "none" : value;
        CHECK(manual == fmt::format("*{}* ({})", setting.key, shown).c_str());
        CHECK(reference == fmt::format("| `{}` | {} |", setting.key, shown).c_str());
    }
}

TEST_CASE("an unknown key is named with its line and the near key")
{
    CHECK(error_in("paths:\n\n  maxage: 1m") ==
          "/etc/test.yaml:3: unknown key 'paths.maxage'; did you mean 'max_age'? paths takes "
          "max_age, failure_age,");
    CHECK(error_in("path: {max_age: 1m}") == "did you mean 'paths'?");
    CHECK(error_in("sa:\nretries: 1") == ":2: unknown key 'retries'; did you mean 'sa.retries'?");
    CHECK(error_in("colour: red") == "unknown key 'colour'; the file takes endpoints, server,");
    CHECK(error_in("endpoints:\n- adresses: [a]") == ":2: unknown key 'adresses'; did you mean");
}

TEST_CASE("ports are excluded by a list of patterns, or by one line of them")
{
    const char* text = GENERATE("ports.exclude: [mlx5_2, 'mlx4_*:2', 'ibp[1-3]s0']",
                                "ports:\n  exclude:\n  - mlx5_2\n  - mlx4_*:2\n  - ibp[1-3]s0",
                                "ports.exclude: MLX5_2, mlx4_*:2 ibp[1-3]s0");
    const PortPatterns excluded = parse(text).excluded_ports;
    CHECK(excluded.match("mlx5_2", 1));
    CHECK(excluded.match("mlx4_0", 2));
    CHECK(excluded.match("ibp3s0"));
    CHECK_FALSE(excluded.match("mlx5_20", 1));
    CHECK_FALSE(excluded.match("mlx4_0", 1));
    CHECK_FALSE(excluded.match("mlx4_0"));
    CHECK_FALSE(ibr::PortPatterns{{"mlx5_*1"}}.match("mlx5_0", 1));
}

TEST_CASE("a key may appear once, in either spelling")
{
    CHECK(error_in("sa:\n  bulk: no\n  bulk: no") ==
          ":3: duplicate key 'bulk'; it is already on line 2");
    CHECK(error_in("sa: {bulk: no}\nsa.bulk: no") == ":2: duplicate key 'sa.bulk'");
    CHECK(error_in("sa: {bulk: no}\nsa: {retries: 1}") == ":2: duplicate key 'sa'");
    CHECK(error_in("endpoints: [{port: 1, port: 2}]") == "duplicate key 'port'");
}

TEST_CASE("a bad value is named with what is allowed")
{
    const std::pair<const char*, const char*> cases[] = {
        {"paths.max_age: 10",
         ":1: paths.max_age cannot be '10'; expected a duration from 1s to 30d"},
        {"paths.max_age: 0", "from 1s"},
        {"paths.max_age: 999ms", "from 1s"},
        {"paths.max_age: -1m", "from 1s"},
        {"paths.max_age: 18446744073709551615d", "to 30d"},
        {"paths.max_age: 1h30m", "a whole number and a unit"},
        {"sa.timeout: 49ms", "from 50ms to 1m"},
        {"server.timeout: 61s", "from 50ms to 1m"},
        {"sa.max_window: 1", "from 2 to"},
        {"server.port: 65536", "from 0 to 65535"},
        {"server.port:\n\nsa:", ":1: server.port cannot be empty"},
        {"server.listen: localhost", "an IPv4 or IPv6 address"},
        {"server.runtime_dir: ''", "a folder"},
        {"sa.bulk: maybe", "true or false"},
        {"ports.exclude: [mlx5_0/1]", "an item of ports.exclude cannot be 'mlx5_0/1'"},
        {"ports.exclude: 'mlx5_[0'", "patterns for devices or ports"},
        {"ports.exclude: [mlx5_0: 1]", "an item of ports.exclude cannot be"},
        {"log.file: [a]", "cannot be a list"},
        {"log.file: \"a\\0b\"", "cannot be 'a\\x00b'"},
        {"log.level: \"\\e[2J\"", "'\\x1b[2J'; expected one of error, warning, info, debug"},
        {"multicast.min_mtu: 1500", "one of 256, 512, 1024, 2048, 4096 (bytes)"},
        {"multicast.min_rate: 11", "one of 2.5, 5, 10, 14,"},
        {"paths:\n  max_age:1m", "with a space after the colon"},
        {"- a", "the file cannot be a list"},
        {"endpoints: {port: 1}", "expected a list"},
        {"endpoints: [{port: 0}]", "from 1 to 254"},
        {"endpoints: [{pkey: 0x8000}]", "in hexadecimal"},
        {"endpoints: [{pkey: 65535}]", "in hexadecimal"},
        {"endpoints:\n- addresses:\n  - a\n  - 192.0.2.256", ":4: an address cannot be"},
        {"endpoints: [{addresses: [192.0.2.1/24]}]", "an IPv4 address"},
    };
    for (const auto& [text, message] : cases)
        CHECK(error_in(text) == message);
}

TEST_CASE("no part of a broken file is passed over in silence")
{
    CHECK(error_in("log.file: \"a\nsa.bulk: no\n") == "a quotation mark is never closed");
    CHECK(error_in("sa.bulk: no\n---\nsa.retries: 1") == ":3: text after the end");
    CHECK(error_in("  sa.bulk: no\nsa.retries: 1") == ":2: text after the end");
    CHECK(error_in(",") == "text after the end");
    CHECK(error_in("sa:\n    bulk: no\n  retries: 1") == ":3: not valid YAML");
    CHECK(error_in(std::string("sa.bulk: no\n\0", 13)) == ":2: found a control character");
}

TEST_CASE("aliases work, within limits on size and depth")
{
    CHECK(parse("paths.max_age: &age 3m\naddresses.max_age: *age").policy.addresses.max_age ==
          3min);
    std::string bomb = "a0: &a0 [x, x]\n";
    for (int i = 1; i < 60; ++i)
        bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
    CHECK(error_in(bomb) == "too many values");
    CHECK(error_in("ports.exclude: [&a " + std::string(100'000, 'x') +
                   replaced(std::string(100, ','), ',', ", *a") + "]") == ":1: too many values");
    CHECK(error_in("[" + replaced(std::string(100'000, ','), ',', "a,") + "]") ==
          "too many values");
    CHECK(error_in("{}\n---\n" + replaced(std::string(50'000, '-'), '-', "- ")) ==
          ":3: nested too deeply");
    CHECK(error_in("a: &a [*a]") == "an alias cannot be part of");
    CHECK(error_in(std::string(100, '[') + std::string(100, ']')) == "nested too deeply");
    CHECK(error_in(replaced(std::string(50'000, '-'), '-', "- ")) == "nested too deeply");
    CHECK(error_in(std::string(100'000, '[')) == "too many brackets");
    CHECK(error_in(std::string(300'000, '\n')) == "larger than 256 KiB");
}

TEST_CASE("a bad URL or key is refused, and is not repeated in the error")
{
    const std::string digits(64, '7');
    for (const std::string& line :
         {"map.urls: ftp://user:" + digits + "@sm1/map",
          "map.urls: ['http://sm1/map?" + digits + "']", "map.public_keys: " + digits,
          "map.public_keys: [ed25519:" + digits + "7]",
          "map.public_keys: ibresolved-private-key-1 " + digits}) {
        CAPTURE(line);
        const std::string error = error_in(line).text;
        CHECK(error.find("is not valid; expected up to") != std::string::npos);
        CHECK(error.find("777") == std::string::npos);
    }
}
