// SPDX-License-Identifier: MIT
// Tests what is concluded about a running OpenSM, with a made-up /proc and real files.
#include "config_support.hpp"
#include "settings_watch.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ibr::opensm {
namespace {

namespace fs = std::filesystem;

std::string ulp_policy(const std::string& rule)
{
    return "qos-ulps\ndefault : 0\n" + rule + "\nend-qos-ulps\n";
}

const std::string policy_by_port = ulp_policy("any, target-port-guid 0x1 : 1");
const std::string policy_for_5 = ulp_policy("any, service-id 5 : 1");
const std::string policy_for_7 = ulp_policy("any, service-id 7 : 1");

// A file's ctime cannot be set, so the tests move OpenSM's start instead. It is in clock ticks.
constexpr uint64_t before_the_files = 1;
constexpr uint64_t after_the_files = 100'000'000'000;

struct SmHost {
    static constexpr Guid port{0x10};
    static constexpr const char* mounts = "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n";

    const config::Folder folder;
    WatchOptions options{.state_file = folder / "state",
                         .proc_folder = folder / "proc",
                         .default_folders = {folder / "opensm", folder / "rdma"}};
    std::optional<SettingsWatch> watch;

    SmHost()
    {
        write("proc/self/mountinfo", mounts);
        write("proc/sys/kernel/random/boot_id", "one\n");
    }

    void write(const std::string& name, const std::string& text) const
    {
        fs::create_directories(fs::path(folder / name).parent_path());
        std::ofstream(folder / name) << text;
    }

    // Writes until the file system's coarse clock shows it.
    void write_later(const std::string& name, const std::string& text) const
    {
        const auto before = fs::last_write_time(folder / name);
        while (fs::last_write_time(folder / name) == before)
            write(name, text);
    }

    // In the command, @ stands for the test's folder.
    void run(const std::string& command, uint64_t start = after_the_files, int pid = 100) const
    {
        const std::string at = fmt::format("proc/{}/", pid);
        write(at + "comm", "opensm\n");
        write(at + "stat", fmt::format("{} (opensm) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 9 0 {} 0\n",
                                       pid, start));
        write(at + "status", "Name:\topensm\nUid:\t0\t0\t0\t0\n");
        write(at + "mountinfo", mounts);
        write(at + "cmdline",
              config::replaced(config::replaced(command + ' ', ' ', {"\0", 1}), '@', folder / ""));
    }

    const Settings& look()
    {
        if (!watch)
            watch.emplace(options);
        return watch->look(port);
    }

    config::Message objection() { return {look().objection.empty() ? "(none)" : look().objection}; }
    std::vector<fabric::Range> service_ids() { return look().named.service_ids; }
    void restart_publisher() { watch.reset(); }

    // The sweep begins after all that has been written.
    bool sweep()
    {
        look();
        return watch && watch->on_sweep(std::chrono::system_clock::now() + std::chrono::hours(1));
    }

    uint64_t sa_key()
    {
        look();
        return watch ? watch->sa_key() : 0;
    }
};

using Ids = std::vector<fabric::Range>;

TEST_CASE_METHOD(SmHost, "OpenSM is accepted as Debian and RHEL start it")
{
    const std::string command = GENERATE(
        "/usr/sbin/opensm --guid 0x0000000000000010 --log_file /var/log/opensm.0x10.log",
        "/usr/sbin/opensm -g 0x0000000000000010 -f /var/log/opensm.0x10.log", "/usr/sbin/opensm",
        "/usr/sbin/opensm -B -p 15 -g 0x10 --subnet_prefix 0xfe80000000000001",
        "/usr/sbin/opensm -F @rdma/opensm.conf",
        "/usr/sbin/opensm --daemon --pidfile /run/opensm.pid");
    CAPTURE(command);
    // These are the settings that Debian's `opensm --create-config` writes.
    std::ostringstream defaults;
    defaults << std::ifstream(SOURCE_DIR "/tests/unit/opensm-3.3.23.conf").rdbuf();
    REQUIRE(defaults.str().find("routing_engine") != std::string::npos);
    defaults << "partition_config_file " << folder / "partitions.conf"; // not this machine's own
    if (const std::string place = GENERATE("", "opensm", "rdma"); !place.empty())
        write(place + "/opensm.conf", defaults.str());
    run(command);
    CHECK(objection() == "(none)");
    CHECK_FALSE(look().engine_may_choose_sl);
    CHECK_FALSE(look().may_have_qos);
    CHECK(sa_key() == 1);
}

TEST_CASE_METHOD(SmHost, "only engines that leave the SL alone are accepted")
{
    options.accepted_engines = {"ar_updn", "lash"};
    const auto objection_to = [&](const std::string& engines) {
        write("rdma/opensm.conf", "routing_engine " + engines);
        run("opensm");
        restart_publisher();
        return objection();
    };
    CHECK(objection_to("minhop,updn dnup,ftree,sssp,no_fallback") == "(none)");
    for (const char* engines : {"lash", "nue", "dfsssp", "torus-2QoS", "ftree,lash"})
        CHECK(objection_to(engines) == "chooses each path's SL");
    CHECK(objection_to("ar_ftree") == "ar_ftree (line 1 of");
    CHECK(objection_to("ar_updn") == "(none)");
    CHECK(look().engine_may_choose_sl);
}

TEST_CASE_METHOD(SmHost, "the command line overrides the options file")
{
    write("f", "routing_engine lash\nqos FALSE\nqos_policy_file " + folder / "ports");
    write("ports", policy_by_port);
    write("y", policy_for_5);
    run("opensm -F @f -R updn -Q -Y @y");
    CHECK(objection() == "(none)");
    CHECK(service_ids() == Ids{{5, 5}});
}

TEST_CASE_METHOD(SmHost, "unknown options are objected to until they are accepted")
{
    write("opensm/opensm.conf", "odd 1\n");
    run("opensm --vendor");
    CHECK(objection() == "vendor (OpenSM's command line)");
    options.accepted_options = {"vendor"};
    restart_publisher();
    CHECK(objection() == "odd (line 1 of");
    options.accepted_options = {"vendor", "odd"};
    restart_publisher();
    CHECK(objection() == "(none)");
}

TEST_CASE_METHOD(SmHost, "the policy and the SL-to-VL tables count only with QoS on")
{
    write("opensm/opensm.conf", "qos_sl2vl 0,15\n");
    write("opensm/qos-policy.conf", policy_by_port);
    run("opensm");
    CHECK(objection() == "(none)");
    CHECK(look().dropped_sls == 0);
    write("opensm/opensm.conf", "qos_sl2vl 0,15\nqos TRUE\n");
    CHECK(objection() == "names ports (line 3 of");
    CHECK(look().dropped_sls == 2);
}

TEST_CASE_METHOD(SmHost, "the process is chosen by its port")
{
    CHECK(objection() == "No OpenSM runs");
    run("opensm -g 0x20", after_the_files, 1);
    CHECK(objection() == "No OpenSM runs");
    write("a", "");
    run("opensm -F @a", after_the_files, 2);
    run("opensm", after_the_files, 3);
    CHECK(objection() == "2 OpenSMs may be the one");
    SECTION("or by --opensm-config")
    {
        options.config_file = folder / "a";
        restart_publisher();
        CHECK(look().process.starts_with("2 "));
    }
    SECTION("which its options file may name")
    {
        write("b", "guid 0x10\n");
        run("opensm -F @b", after_the_files, 4);
        CHECK(look().process.starts_with("4 "));
    }
}

TEST_CASE_METHOD(SmHost, "a process that only looks like a running OpenSM is passed over")
{
    run("opensm");
    SECTION("another user's")
    {
        write("proc/100/status", fmt::format("Uid:\t{}\t0\t0\t0\n", geteuid() + 1));
    }
    SECTION("an init script")
    {
        run("/bin/sh /etc/init.d/opensm start");
    }
    SECTION("one that only prints")
    {
        run("opensm --create-config @f");
    }
    SECTION("a zombie")
    {
        write("proc/100/stat", "100 (opensm) Z 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 9 0 5 0\n");
    }
    CHECK(objection() == "No OpenSM runs");
}

TEST_CASE_METHOD(SmHost, "a file that cannot be seen as OpenSM sees it is an objection")
{
    run("opensm -F @f");
    const char* expected = "";
    SECTION("a container")
    {
        write("proc/100/mountinfo", "1 0 0:9 / / rw - overlay overlay rw\n");
        expected = "another root file system";
    }
    SECTION("a private mount")
    {
        write("proc/100/mountinfo", mounts + ("2 1 8:1 /private " + folder / " rw\n"));
        expected = "different mounts";
    }
    SECTION("a relative path")
    {
        run("opensm -F f");
        expected = "relative path";
    }
    SECTION("a pipe")
    {
        REQUIRE(mkfifo((folder / "f").c_str(), 0600) == 0);
        expected = "not a regular file";
    }
    SECTION("a loop of links")
    {
        fs::create_symlink("f", folder / "f");
        expected = "Cannot read";
    }
    SECTION("a huge file")
    {
        write("f", std::string((1 << 20) + 1, '\n'));
        expected = "Cannot read";
    }
    CHECK(objection() == expected);
    CHECK(look().engine_may_choose_sl);
}

TEST_CASE_METHOD(SmHost, "until a sweep loads an edited policy, both versions count")
{
    write("y", policy_for_5);
    run("opensm -Q -Y @y");
    CHECK_FALSE(sweep());
    const auto before_edit = std::chrono::system_clock::now();
    CHECK(service_ids() == Ids{{5, 5}});

    write("y", policy_for_7);
    CHECK(service_ids() == Ids{{5, 5}, {7, 7}});
    CHECK((watch && watch->on_sweep(before_edit)));
    CHECK(service_ids() == Ids{{5, 5}, {7, 7}});
    CHECK(sweep());
    CHECK(service_ids() == Ids{{7, 7}});
    CHECK_FALSE(sweep());
}

TEST_CASE_METHOD(SmHost, "a rule that names ports counts until a sweep has unloaded it")
{
    write("y", policy_by_port);
    run("opensm -Q -Y @y");
    look();
    SECTION("edited")
    {
        write("y", policy_for_5);
    }
    SECTION("removed")
    {
        fs::remove(folder / "y");
    }
    CHECK(objection() == "an earlier version of");
    sweep();
    CHECK(objection() == "(none)");
}

TEST_CASE_METHOD(SmHost, "the service IDs of a policy with a syntax error outlast it")
{
    write("y", policy_for_5 + "mistake\n");
    run("opensm -Q -Y @y", before_the_files);
    CHECK(objection() == "not understood (line 5 of");
    write("y", policy_for_7);
    sweep();
    CHECK(objection() == "(none)");
    CHECK(service_ids() == Ids{{5, 5}, {7, 7}});

    SECTION("so a new publisher does not trust the present file")
    {
        restart_publisher();
        CHECK(objection() == "Send OpenSM a SIGHUP to settle it");
    }
    SECTION("and so do its rules that name ports")
    {
        write("y", policy_by_port + "mistake\n");
        sweep();
        write("y", policy_for_7);
        sweep();
        CHECK(objection() == "Restart OpenSM to settle it");
    }
}

TEST_CASE_METHOD(SmHost, "an edit of the partitions is a change of policy at the next sweep")
{
    run("opensm");
    CHECK_FALSE(sweep());
    write("opensm/partitions.conf", "Default=0x7fff, sl=1 : ALL=full;\n");
    CHECK(sweep());
    CHECK_FALSE(sweep());
}

TEST_CASE_METHOD(SmHost, "a sweep loads the quirks and the key, and only a restart the engine")
{
    write("f", "enable_quirks TRUE\nsa_key 5\n");
    run("opensm -F @f");
    CHECK(objection() == "enable_quirks");
    write("f", "enable_quirks FALSE\nsa_key 6\nrouting_engine lash\n");
    CHECK(objection() == "enable_quirks");
    CHECK(sa_key() == 5);
    sweep();
    CHECK(objection() == "(none)");
    CHECK(sa_key() == 6);

    run("opensm -F @f", after_the_files + 1);
    CHECK(objection() == "lash");
    CHECK(sweep());
    write("f", "routing_engine minhop\n");
    sweep();
    CHECK(objection() == "lash (line 3 of an earlier version");
}

TEST_CASE_METHOD(SmHost, "light sweeps are expected as often as any setting may ask for")
{
    using std::chrono::seconds;
    write("f", "sweep_interval 0\n");
    run("opensm -F @f -s 60");
    CHECK(look().sweep_interval == seconds(10));
    write("f", "sweep_interval 4\n");
    CHECK(look().sweep_interval == seconds(4));
    run("opensm -F @f --sweep 2", after_the_files + 1);
    CHECK(look().sweep_interval == seconds(2));
}

TEST_CASE_METHOD(SmHost, "options that are newer than OpenSM stay unknown until it restarts")
{
    SECTION("edited")
    {
        write("opensm/opensm.conf", "");
    }
    SECTION("renamed")
    {
        write("opensm/opensm.conf.old", "");
    }
    run("opensm", before_the_files);
    sweep();
    CHECK(objection() == "Restart OpenSM to settle it");
    CHECK(look().engine_may_choose_sl);
    restart_publisher();
    CHECK(objection() == "Restart OpenSM to settle it");
    run("opensm");
    CHECK(objection() == "(none)");
}

TEST_CASE_METHOD(SmHost, "the state file vouches for a loaded policy, and for nothing else")
{
    write("y", policy_for_5);
    run("opensm -Q -Y @y", before_the_files);
    CHECK(objection() == "Send OpenSM a SIGHUP to settle it");
    sweep();
    restart_publisher();
    REQUIRE(objection() == "(none)");
    CHECK(fs::status(folder / "state").permissions() ==
          (fs::perms::owner_read | fs::perms::owner_write));

    SECTION("an edit")
    {
        write("y", policy_for_7);
    }
    SECTION("an edit that was seen and not loaded")
    {
        write("y", policy_for_7);
        look();
    }
    SECTION("an edit that may have been loaded before it was undone")
    {
        write("y", policy_by_port);
        write_later("y", policy_for_5);
    }
    SECTION("another process")
    {
        run("opensm -Q -Y @y", before_the_files + 1);
    }
    SECTION("another boot")
    {
        write("proc/sys/kernel/random/boot_id", "two\n");
    }
    SECTION("a damaged state file")
    {
        fs::resize_file(folder / "state", 30);
    }
    restart_publisher();
    CHECK(objection() == "Send OpenSM a SIGHUP to settle it");
}

TEST_CASE_METHOD(SmHost, "no objection holds a key, wherever a mistake puts it")
{
    const std::string key = GENERATE("0x5ec2e7aa", "918273645");
    const auto check = [&](const std::string& text, const std::string& flags) {
        CAPTURE(text, flags);
        write("f", text);
        run("opensm -Q -F @f" + flags);
        restart_publisher();
        CHECK_FALSE(objection() == "(none)");
        CHECK_FALSE(objection() == key.substr(2).c_str());
    };
    write("a file " + key, policy_by_port);
    for (const std::string& start : std::vector<std::string>{
             "", "sa_key", "sa_key=", "sa_key:", "sa_key\n", "sa_key\xc2\xa0", "vendor_key ",
             "lmc 0\rsa_key ", "routing_engine updnsa_key ", "routing_engine updn ",
             "partition_config_file (null)sa_key ", "qos_policy_file " + folder / "a file ",
             "qos_policy_file /dev/null/ysa_key "})
        check(start + key + "\n", "");
    for (const char* start : {" --sa_key=", " --sa_key ", " --smkey", " -R ", " -Y --smkey="})
        check("", start + key);
}

} // namespace
} // namespace ibr::opensm
