// SPDX-License-Identifier: MIT
// Tests finding the files and combining them with the flags.
#include "config_support.hpp"

#include <sys/stat.h>

using namespace ibr;
using namespace ibr::config;
using namespace std::chrono_literals;

namespace {

// Keeps the machine's own files out of the tests.
const Flags no_files{"/dev/null", "/dev/null", "/dev/null"};

} // namespace

TEST_CASE("ibacm's options override defaults, YAML overrides them, and flags override all")
{
    const Folder folder;
    Warnings warnings;
    CHECK(load(no_files, warnings) == Config{});

    Flags flags = no_files;
    flags.options_file = folder.write("opts", "server_port 1\nretries 1\ntimeout 100\n");
    flags.yaml_file = folder.write("yaml", "{server.port: 2, sa.retries: 7, log.file: here.log}");
    flags.port = 3;
    flags.runtime_dir = "/run/x/";
    flags.log_level = parse_log_level("Warning");
    const Config config = load(flags, warnings);
    CHECK(config.policy.sa.timeout == 100ms);
    CHECK(config.policy.sa.retries == 7);
    CHECK(config.server.port == 3);
    CHECK(config.server.runtime_dir == "/run/x");
    CHECK(to_string(config.log_level) == "warning");
    CHECK(config.log_file == folder / "here.log");
    CHECK(warnings == Warnings{});
}

TEST_CASE("endpoints in YAML replace those of the address file")
{
    const Folder folder;
    Warnings warnings;
    Flags flags = no_files;
    flags.address_file = folder.write("addr", "old mlx5_0 1 default\n");
    const auto endpoints_with = [&](const char* yaml) {
        flags.yaml_file = folder.write("yaml", yaml);
        return load(flags, warnings).endpoints;
    };
    using Endpoints = std::vector<EndpointSetting>;
    CHECK(endpoints_with("endpoints:") == Endpoints{{"mlx5_0", 1, {}, {address("old")}}});
    CHECK(endpoints_with("endpoints: [addresses: new]") ==
          Endpoints{{"", 1, {}, {address("new")}}});
    CHECK(endpoints_with("endpoints: []").empty());
}

TEST_CASE("a missing ibacm file is a warning, and a missing YAML file an error")
{
    const Folder folder;
    for (const auto flag : {&Flags::options_file, &Flags::address_file}) {
        Warnings warnings;
        Flags flags = no_files;
        flags.*flag = folder / "absent";
        CHECK(load(flags, warnings) == Config{});
        CHECK(only(warnings) == "/absent: no such file");
    }
    Warnings warnings;
    Flags flags = no_files;
    flags.yaml_file = folder / "absent";
    CHECK(error_from([&] { load(flags, warnings); }) == "/absent: cannot be read: No such file");
}

TEST_CASE("what is not a regular file is refused without waiting")
{
    const Folder folder;
    REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
    const std::pair<std::string, const char*> cases[] = {{folder / "pipe", "is a pipe"},
                                                         {folder / ".", "is a directory"},
                                                         {"/dev/zero", "is a device"}};
    for (const auto& one : cases) {
        Warnings warnings;
        for (const auto flag : {&Flags::yaml_file, &Flags::options_file, &Flags::address_file}) {
            Flags flags = no_files;
            flags.*flag = one.first;
            CHECK(error_from([&] { load(flags, warnings); }) == one.second);
        }
        CHECK(error_from([&] { load_hosts(one.first, warnings); }) == one.second);
        CHECK(error_from([&] { load_routes(one.first, {}, warnings); }) == one.second);
    }
}

TEST_CASE("the runtime folder must leave room for the socket names")
{
    const Folder folder;
    Warnings warnings;
    Flags flags = no_files;
    flags.runtime_dir = "/" + std::string(87, 'd');
    CHECK(load(flags, warnings).server.runtime_dir == *flags.runtime_dir);
    *flags.runtime_dir += 'd';
    CHECK(error_from([&] { load(flags, warnings); }) == "at most 88 bytes");
    flags.yaml_file = folder.write("yaml", "server.runtime_dir: " + *flags.runtime_dir);
    CHECK(error_from([&] { load(flags, warnings); }) == "/yaml:1: server.runtime_dir cannot be");
}

TEST_CASE("migrate gives YAML that means what ibacm's files mean")
{
    const Folder folder;
    Warnings warnings;
    Flags old = no_files;
    CHECK(load({folder.write("empty", migrate(old, warnings)), "/dev/null", "/dev/null"},
               warnings) == Config{});

    old.options_file =
        folder.write("opts", "server_mode unix\nretries 2\nroute_timeout 90\nmin_rate 2\n"
                             "log_file it's:[odd]\nsupport_ips_in_addr_cfg 1\n"
                             "addr_preload acm_hosts\naddr_data_file hosts\n");
    old.address_file =
        folder.write("addr", "null mlx5_0 1 default\n::1 mlx5_0 1 default\n*a mlx5_1 2 8001\n");
    const Config expected = load(old, warnings);
    REQUIRE(expected.endpoints.size() == 2);
    CHECK(expected.hosts_file == folder / "hosts");

    old.yaml_file = folder.write("existing", "not: read");
    const std::string yaml = migrate(old, warnings);
    CHECK(load({folder.write("new", yaml), "/dev/null", "/dev/null"}, warnings) == expected);
    CHECK(yaml.find("retries") == std::string::npos);
    CHECK(warnings == Warnings{});
}

TEST_CASE("a route dump is as old as its file, and a date in the future does not make it fresh")
{
    const Folder folder;
    const std::string file = folder.write("dump", "");
    for (const auto offset : {-48h, 48h}) {
        std::filesystem::last_write_time(file,
                                         std::filesystem::file_time_type::clock::now() + offset);
        Warnings warnings;
        CHECK(std::chrono::round<std::chrono::hours>(load_routes(file, {}, warnings).age) == 48h);
    }
}
