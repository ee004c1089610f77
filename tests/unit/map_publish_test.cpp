// SPDX-License-Identifier: MIT
// Tests the publisher's small parts: the lease's draft, the pacer, the sweep detector and key
// files.
#include "config_support.hpp"
#include "lease_draft.hpp"
#include "map_support.hpp"
#include "secret_file.hpp"
#include "sweep_detector.hpp"

namespace ibr::fabric {
namespace {

using namespace std::chrono_literals;

struct DraftTest {
    const Directory directory = small_tree().survey().map->directory;
    LeaseDraft draft{{.lid = Lid{10}, .gids = {{test_prefix, guid_at(10)}}}, 30s, 0};
    const Lease& lease = draft.lease();
    const WallTime start{1'000s};
    const Guid port = guid_at(20);

    DraftTest() { draft.start_map({1}, start); }

    void list(const std::set<Guid>& outdated, const std::set<Guid>& changed,
              std::chrono::seconds after)
    {
        draft.list_ports(outdated, changed, directory, start + after);
        draft.renew(start + after);
    }
};

TEST_CASE_METHOD(DraftTest, "generations follow the clock, and rise even if it goes back")
{
    CHECK(lease.sm_guid == guid_at(10));
    CHECK(lease.generation == 1'000);
    draft.change_policy(start - 500s);
    CHECK(lease.generation == 1'001);
    CHECK(lease.policy_generation == 1'001);

    LeaseDraft next({}, 30s, 5'000);
    next.start_map({1}, start);
    CHECK(next.lease().generation == 5'001);
}

TEST_CASE_METHOD(DraftTest, "only a change of QoS is a change of policy")
{
    draft.set_policy(false, {}, "", start + 1s);
    CHECK(lease.generation == 1'000);
    draft.set_policy(false, {}, "a reason", start + 2s);
    CHECK(lease.generation == 1'002);
    CHECK(lease.policy_generation == 1'000);
    draft.set_policy(true, {}, "a reason", start + 3s);
    CHECK(lease.policy_generation == 1'003);
    draft.set_policy(true, {{{1, 2}}}, "a reason", start + 4s);
    CHECK(lease.policy_generation == 1'004);
}

TEST_CASE_METHOD(DraftTest, "a changed port is listed with its LID and its latest change")
{
    list({port, guid_at(99)}, {}, 1s);
    list({port, guid_at(99)}, {}, 2s);
    CHECK(lease.generation == 1'001);
    list({port, guid_at(99)}, {port}, 3s);
    CHECK(lease.changed_ports ==
          std::vector<ChangedPort>{{port, Lid{20}, 1'003}, {guid_at(99), Lid{}, 1'001}});
    CHECK(lease.policy_generation == 1'000);

    // A port that has gone waits for no map.
    CHECK_FALSE(draft.has_port_waiting_since(start + 3s));
    CHECK(draft.has_port_waiting_since(start + 4s));

    draft.start_map({2}, start + 5s);
    CHECK(lease.changed_ports.empty());
    CHECK(lease.policy_generation == 1'005);
    CHECK_FALSE(draft.has_port_waiting_since(start + 9s));
}

TEST_CASE_METHOD(DraftTest, "a port that has changed back is listed for one more duration")
{
    list({port}, {port}, 1s);
    list({}, {}, 2s);
    const std::vector<ChangedPort> changed_back = {{port, Lid{20}, 1'002, true}};
    CHECK(lease.changed_ports == changed_back);
    list({}, {}, 32s);
    list({}, {}, 33s);
    CHECK(lease.changed_ports == changed_back);
    list({}, {}, 34s);
    CHECK(lease.changed_ports.empty());
}

TEST_CASE_METHOD(DraftTest, "dropping entries from a full list is a change of policy")
{
    std::set<Guid> many;
    for (uint16_t lid = 100; many.size() < Lease::max_changed_ports; ++lid)
        many.insert(guid_at(lid));
    list(many, many, 1s);
    CHECK(lease.policy_generation == 1'000);
    list({port}, {port}, 2s);
    CHECK(lease.changed_ports == std::vector<ChangedPort>{{port, Lid{20}, 1'002}});
    CHECK(lease.policy_generation == lease.generation);
}

TEST_CASE("a pacer rests for long enough to keep to its share")
{
    const Time start{100s};
    Pacer pacer = Pacer::of_pairs(0.25);
    CHECK(pacer.is_rested(start));
    pacer.spend(1s, start);
    CHECK_FALSE(pacer.is_rested(start + 2'999ms));
    CHECK(pacer.is_rested(start + 3s));

    CHECK(pacer.allows_a_pair(start));
    pacer.spend(1s, start + 1s);
    CHECK(pacer.rested_at() == start + 6s);
    CHECK_FALSE(pacer.allows_a_pair(start + 1s));

    // Idle time is not saved up.
    pacer.spend(1s, start + 100s);
    CHECK(pacer.rested_at() == start + 103s);
}

TEST_CASE("a run of surveys after changes puts the next audit off by only one rest")
{
    const Time start{100s};
    Pacer audits(0.02, 10s);
    for (auto after = 0s; after <= 60s; ++after)
        audits.spend(1ms, start + after);
    CHECK(audits.rested_at() == start + 70s);
}

struct SweepTest {
    using Activity = SweepDetector::Activity;
    SweepDetector detector{10s};
    uint32_t count = UINT32_MAX - 100; // so that it wraps around
    std::chrono::seconds now = 100s;

    SweepTest()
    {
        detector.set_size(12, 400, 1s);
        REQUIRE(after_a_second(0) == Activity::none);
    }

    Activity after_a_second(uint32_t smps)
    {
        now += 1s;
        return detector.note(count += smps, Time{now}, WallTime{now});
    }
};

TEST_CASE_METHOD(SweepTest, "light sweeps never add up to a heavy one")
{
    for (int i = 0; i < 100; ++i)
        REQUIRE(after_a_second(14) == Activity::none);
}

TEST_CASE_METHOD(SweepTest, "a heavy sweep is seen across polls, and dated before its first SMP")
{
    after_a_second(0);
    const WallTime quiet{now};
    CHECK(after_a_second(150) == Activity::none);
    CHECK(after_a_second(150) == Activity::heavy);
    CHECK(detector.before_sweep() == quiet);

    CHECK(after_a_second(0) == Activity::none);
    CHECK(after_a_second(1) == Activity::trailing);
    CHECK(detector.before_sweep() == quiet);
    now += 10s;
    CHECK(after_a_second(1) == Activity::trailing); // it may have been sent while settling
    CHECK(after_a_second(1) == Activity::none);
}

TEST_CASE_METHOD(SweepTest, "a slow heavy sweep of a large subnet is seen within its discovery")
{
    constexpr uint32_t switches = 2'000, ports = 110'000;
    detector.set_size(switches, ports, 10s);
    for (int second = 0; second < 1'000; ++second)
        REQUIRE(after_a_second(second % 10 == 0 ? switches : 0) == Activity::none);

    uint32_t sent = 0;
    while (sent < ports && after_a_second(switches / 2) == Activity::none)
        sent += switches / 2;
    CHECK(sent < ports);
}

TEST_CASE_METHOD(SweepTest, "a pause in a sweep is not taken for the time before it")
{
    after_a_second(0);
    const WallTime quiet{now};
    CHECK(after_a_second(1'000) == Activity::heavy);
    CHECK(after_a_second(0) == Activity::none);
    CHECK(after_a_second(1'000) == Activity::heavy);
    CHECK(detector.before_sweep() == quiet);
}

TEST_CASE_METHOD(SweepTest, "the first poll may be in the middle of a sweep")
{
    CHECK(after_a_second(1'000) == Activity::heavy);
    CHECK(detector.before_sweep() == WallTime{});
}

TEST_CASE_METHOD(SweepTest, "a count that falls is a heavy sweep")
{
    count -= 5;
    CHECK(after_a_second(0) == Activity::heavy);
}

TEST_CASE("a private key is written once, for its owner alone")
{
    namespace fs = std::filesystem;
    const config::Folder folder;
    const std::string file = folder / "key";
    const PrivateKey key = PrivateKey::generate();
    write_private_key(file, key);
    CHECK(fs::status(file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
    CHECK_THROWS_AS(write_private_key(file, PrivateKey::generate()), std::system_error);
    CHECK(read_private_key(file).seed == key.seed);

    fs::permissions(file, fs::perms::others_read, fs::perm_options::add);
    CHECK(config::error_from([&] { read_private_key(file); }) == "chmod 600");
}

TEST_CASE("a private key is read however it was saved, and no error repeats it")
{
    const config::Folder folder;
    const auto read = [&](const std::string& text) {
        const std::string file = folder.write("key", text);
        std::filesystem::permissions(file, std::filesystem::perms::owner_all);
        return read_private_key(file);
    };
    const std::string hex = to_hex(sample_seed);
    const std::string line = "ibresolved-private-key-1 " + hex;
    for (const std::string& text : config::saved_forms(line + "\n"))
        CHECK(read(text).seed == sample_seed);
    for (const std::string& text : {hex, line + "0", line + " x", line + '\0', line + "\n" + line,
                                    "ibresolved-private-key-2 " + hex, "ed25519:" + hex}) {
        const config::Message error = config::error_from([&] { read(text); });
        CHECK(error == (folder / "key").c_str());
        CHECK_FALSE(error == "01020300");
    }
}

} // namespace
} // namespace ibr::fabric
