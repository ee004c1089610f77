// SPDX-License-Identifier: MIT
// Tests reading ibacm's options and addresses.
#include "config_support.hpp"

using namespace ibr;
using namespace ibr::config;

namespace {

using Endpoints = std::vector<EndpointSetting>;

Config options(const std::string& text, Warnings& warnings)
{
    Config config;
    std::istringstream input(text);
    read_ibacm_options(input, "/etc/opts", config, warnings);
    return config;
}

Config yaml(const std::string& text)
{
    Config config;
    std::istringstream input(text);
    read_yaml(input, "/etc/yaml", config);
    return config;
}

Endpoints addresses(const std::string& text, Warnings& warnings,
                    IpAddresses ip_addresses = IpAddresses::used)
{
    std::istringstream input(text);
    return read_ibacm_addresses(input, "addr", ip_addresses, warnings);
}

} // namespace

TEST_CASE("ibacm's defaults, restated, leave ours alone and draw no warning")
{
    Warnings warnings;
    const Config config = options(
        "log_file /var/log/ibacm.log\nlog_level 0\numad_debug_level 0\nlock_file /run/ibacm.pid\n"
        "addr_prot acm\naddr_timeout 1440\nroute_prot sa\nroute_timeout -1\nloopback_prot local\n"
        "server_port 6125\nacme_plus_kernel_only no\ntimeout 2000\nretries 2\nresolve_depth 1\n"
        "sa_depth 1\nsend_depth 1\nrecv_depth 1024\nmin_mtu 2048\nmin_rate 10\n"
        "route_preload none\nroute_data_file /etc/rdma/ibacm_route.data\n"
        "addr_preload none\naddr_data_file /etc/rdma/ibacm_hosts.data\nsupport_ips_in_addr_cfg 0\n"
        "provider ibacmp default\nprovider_lib_path /usr/lib64/ibacm\n",
        warnings);
    CHECK(config == Config{});
    CHECK(warnings == Warnings{});
}

TEST_CASE("options have their effect")
{
    const std::pair<const char*, const char*> cases[] = {
        {"log_file acm.log", "log.file: /etc/acm.log"},
        {"log_file\u00a0/a\u00a0b\u00a0", "log.file: /a\u00a0b"},
        {"log_file STDOUT", ""},
        {"log_level 2", "log.level: debug"},
        {"lock_file /run/a.pid", "server.pid_file: /run/a.pid"},
        {"server_mode unix", "server.tcp: false"},
        {"server_mode unix\nserver_mode loop", "server.tcp: true"},
        {"server_port 7000", "server.port: 7000"},
        {"acme_plus_kernel_only yes", "server.librdmacm: false"},
        {"acme_plus_kernel_only 1", "server.librdmacm: false"},
        {"timeout 500", "sa.timeout: 500ms"},
        {"retries 15", "sa.retries: 15"},
        {"sa_depth 8", "sa.max_window: 8"},
        {"route_prot acm", "paths.source: multicast"},
        {"loopback_prot none", "paths.loopback: sa"},
        {"addr_timeout 60", "addresses.max_age: 1h"},
        {"route_timeout 3", "paths.max_age: 3m"},
        {"min_mtu 4096", "multicast.min_mtu: 4096"},
        {"min_rate 2", "multicast.min_rate: 2.5"},
        {"min_rate 56", "multicast.min_rate: 56"},
        {"addr_preload acm_hosts", "addresses.hosts_file: /etc/rdma/ibacm_hosts.data"},
        {"addr_data_file /h\naddr_preload acm_hosts", "addresses.hosts_file: /h"},
        {"route_preload full_opensm_v1", "paths.route_file: /etc/rdma/ibacm_route.data"},
        {"route_preload opensm_full_v1\nroute_data_file /r", "paths.route_file: /r"},
    };
    for (const auto& [text, meaning] : cases) {
        CAPTURE(text);
        Warnings warnings;
        CHECK(options(text, warnings) == yaml(meaning));
        CHECK(warnings == Warnings{});
    }
}

TEST_CASE("an option without its effect changes nothing and draws one warning")
{
    const std::pair<const char*, const char*> cases[] = {
        {"\nserver_mode open", "/etc/opts:2: server_mode 'open' listens on loopback only"},
        {"server_mode tcp", "expected one of unix, loop, open"},
        {"umad_debug_level 1", "use log.level"},
        {"log_level high", "expected 0, 1 or 2"},
        {"resolve_depth 4\nresolve_depth 8", "sa.max_window"},
        {"send_depth 8", "has no effect"},
        {"recv_depth 4096", "has no effect"},
        {"sa_depth 0", "sa.max_window, which takes a whole number from 2"},
        {"timeout 2s", "a number of milliseconds"},
        {"timeout 1", "from 50ms"},
        {"addr_timeout -1", "always age"},
        {"route_timeout 0", "from 1s"},
        {"min_mtu 1500", "256, 512"},
        {"min_rate 400", "it means 10"},
        {"addr_data_file /h", "addr_preload acm_hosts"},
        {"route_data_file /r", "route_preload opensm_full_v1"},
        {"provider dsap 0xfe80\nprovider dsap 0xfe81\nprovider ibacmp default", "Omni-Path"},
        {"provider_lib_path /opt/providers", "not loaded"},
        {"retrys 3", "unknown option 'retrys' is ignored; did you mean 'retries'?"},
        {"timeout", "expected 'timeout VALUE'"},
        {"timeout = 500", "expected 'timeout VALUE'"},
        {"\x1b[2J 1", "'\\x1b[2j'"},
    };
    for (const auto& [text, message] : cases) {
        CAPTURE(text);
        Warnings warnings;
        CHECK(options(text, warnings) == Config{});
        CHECK(only(warnings) == message);
    }
}

TEST_CASE("options read the same however the file was saved")
{
    const std::string clean = "server_mode unix\nroute_prot acm\ntimeout 700\n";
    auto forms = saved_forms(clean);
    forms.push_back(upper_case(clean));
    for (const auto& text : forms) {
        Warnings warnings;
        CHECK(options(text, warnings) ==
              yaml("{server.tcp: no, paths.source: multicast, sa.timeout: 700ms}"));
        CHECK(warnings == Warnings{});
    }
}

TEST_CASE("addresses are grouped by endpoint, however the file was saved")
{
    const Endpoints expected = {{"mlx5_0", 1, {}, {address("a"), address("192.0.2.1")}},
                                {"ibP1s2", 2, {0x8001}, {address("b"), address("c")}}};
    for (const auto& text :
         saved_forms("a mlx5_0 1 default\nb ibP1s2 2 0x8001\nA mlx5_0 1 DEFAULT\n"
                     "192.0.2.1 mlx5_0 1 default\nc ibP1s2 2 1\n")) {
        Warnings warnings;
        CHECK(addresses(text, warnings) == expected);
        CHECK(warnings == Warnings{});
    }
}

TEST_CASE("a bad address line is reported and the rest loads")
{
    const std::pair<std::string, const char*> cases[] = {
        {"b mlx5_0 1", "addr:1: expected 'address device port pkey'"},
        {"b mlx5_0 0 default", "'0' is not a port number"},
        {"b mlx5_0 1 0", "'0' is not a P_Key"},
        {"b /dev/x 1 default", "is not a device name"},
        {std::string(64, 'b') + " mlx5_0 1 default", "up to 63 characters"},
        {"192.0.2.1 mlx5_0 1 default", "support_ips_in_addr_cfg 1"},
    };
    for (const auto& [line, message] : cases) {
        Warnings warnings;
        CHECK(addresses(line + "\na mlx5_0 1 default", warnings, IpAddresses::ignored) ==
              Endpoints{{"mlx5_0", 1, {}, {address("a")}}});
        CHECK(only(warnings) == message);
    }
}

TEST_CASE("the largest address file still fits in YAML")
{
    std::string text;
    for (int i = 1000; i < 2025; ++i) {
        const std::string name = std::string(59, 'n') + std::to_string(i);
        text += name + " " + name + " 254 default\n";
    }
    Warnings warnings;
    const Config config{.endpoints = addresses(text, warnings)};
    CHECK(config.endpoints.size() == 1024);
    CHECK(only(warnings) == "addr:1025:");
    CHECK(yaml(write_yaml(config)) == config);
}
