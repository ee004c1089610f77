// SPDX-License-Identifier: MIT
// When the library believes the shared table. Mostly there is no daemon, so a miss is an error.
#include "client.hpp"
#include "fake_table.hpp"
#include "helpers.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <rdma/rdma_cma.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <utility>

using namespace fake;
namespace fs = std::filesystem;

namespace {

struct Published {
    Published()
    {
        table.put(9);
        table.publish();
    }

    [[nodiscard]] bool hits(uint16_t lid = 9) const { return leads_to(resolve(handle, lid), lid); }

    Folder folder;
    Table table{folder};
    Handle handle{folder.path()};
};

// Any later system call but exit_group kills the process. A sanitizer may still get memory.
bool forbid_system_calls()
{
    sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
#ifdef SANITIZED
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 2, 0),
#endif
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const sock_fprog program{std::size(rules), rules};
    const rlimit no_core{};
    return setrlimit(RLIMIT_CORE, &no_core) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

template <typename Body>
bool holds_without_system_calls(Body body)
{
    return holds_in_child([&] {
        // Not _exit(), which a sanitizer intercepts.
        return forbid_system_calls() && syscall(SYS_exit_group, body() ? 0 : 1) == 0;
    });
}

} // namespace

TEST_CASE_METHOD(Published, "a hit equals the daemon's answer", "[table]")
{
    const Daemon daemon{folder};
    ibresolve_result hit = resolve(handle, 9, IBRESOLVE_NODELAY);
    CHECK(std::exchange(hit.flags, 0) == IBRESOLVE_RESULT_FROM_TABLE);
    CHECK(daemon.connections == 0);
    CHECK(same_bytes(hit, resolve(handle, 9, IBRESOLVE_NO_TABLE)));
    CHECK(daemon.requests == 1);
}

TEST_CASE_METHOD(Published, "the whole request is the key", "[table]")
{
    const ibv_path_record hint{.pkey = htobe16(0x8001)};
    CHECK(hits());
    CHECK_FALSE(hits(10));
    CHECK(resolve(handle, {address("10.0.0.9"), address("10.0.0.1")}).error == ECONNREFUSED);
    CHECK(resolve(handle, {address("10.0.0.9"), {}, &hint}).error == ECONNREFUSED);

    const ibv_path_record by_lid{.dlid = htobe16(11)};
    ibr::table::Key key{};
    key.assign({}, {}, &by_lid);
    table.writer.put(key, answer_for(11), never);
    const ibresolve_addr lid = address("11", IBRESOLVE_ADDR_LID);
    CHECK(leads_to(resolve(handle, {lid}), 11));
    CHECK(resolve(handle, {.destination = lid, .flags = IBRESOLVE_QUERY_SA}).error == ECONNREFUSED);

    key.assign({}, {ibr::acm::RecordType::name, "node12"}, nullptr);
    table.writer.put(key, answer_for(12), never);
    CHECK(leads_to(resolve(handle, {address("NODE12")}), 12));
}

TEST_CASE_METHOD(Published, "an answer ends when the daemon says, or falls silent", "[table]")
{
    REQUIRE(hits());
    SECTION("expired")
    {
        table.put(9, now());
    }
    SECTION("cleared")
    {
        table.writer.clear();
    }
    SECTION("retired")
    {
        table.retire();
    }
    SECTION("frozen or killed")
    {
        table.writer.renew_lease(now());
    }
    CHECK_FALSE(hits());
}

TEST_CASE_METHOD(Published, "a lapsed lease can be renewed", "[table]")
{
    table.writer.renew_lease(now());
    CHECK_FALSE(hits());
    table.writer.renew_lease(never);
    CHECK(hits());
}

TEST_CASE_METHOD(Published, "a successor's table is found, even after a crash", "[table]")
{
    REQUIRE(hits());
    GENERATE(true, false) ? table.retire() : table.writer.renew_lease(now());
    Table successor{folder};
    successor.put(10);
    successor.publish();
    CHECK(eventually([&] { return hits(10); }));
    CHECK_FALSE(hits(9));
}

TEST_CASE_METHOD(Published, "an untrustworthy file is not used", "[table]")
{
    REQUIRE(leads_to(resolve(Handle{folder.path()}, 9), 9));
    ibr::table::Header& header = table.layout.header;
    SECTION("group may write")
    {
        chmod(table.path.c_str(), 0664);
    }
    SECTION("others may write")
    {
        chmod(table.path.c_str(), 0646);
    }
    SECTION("short")
    {
        fs::resize_file(table.path, 4096);
    }
    SECTION("long")
    {
        fs::resize_file(table.path, sizeof(table.layout) + 1);
    }
    SECTION("magic")
    {
        ++header.magic;
    }
    SECTION("version")
    {
        ++header.version;
    }
    SECTION("network namespace")
    {
        ++header.net_namespace;
    }
    SECTION("time namespace")
    {
        ++header.time_namespace;
    }
    SECTION("a link")
    {
        fs::rename(table.path, folder / "elsewhere");
        fs::create_symlink(folder / "elsewhere", table.path);
    }
    SECTION("a pipe, which would block")
    {
        fs::remove(table.path);
        REQUIRE(mkfifo(table.path.c_str(), 0644) == 0);
    }
    CHECK(resolve(handle, 9).error == ECONNREFUSED);
}

TEST_CASE("a table is trusted if it is root's or our own, and not otherwise", "[.owner]")
{
    skip_unless_root();
    const auto [owner, reader, trusted] = GENERATE(table<uid_t, uid_t, bool>(
        {{0, 1000, true}, {1000, 1000, true}, {1001, 1000, false}, {1000, 0, false}}));
    const Published published;
    REQUIRE(chmod(published.folder.path(), 0755) == 0);
    REQUIRE(chown(published.table.path.c_str(), owner, 0) == 0);
    CHECK(holds_in_child([&, reader = reader, trusted = trusted] {
        return seteuid(reader) == 0 && published.hits() == trusted;
    }));
}

TEST_CASE_METHOD(Published, "a hit makes no system call", "[seccomp]")
{
    const auto has_route = [&] {
        const rdma_addrinfo hints{};
        rdma_addrinfo* info = nullptr;
        const bool found = ibresolve_getaddrinfo(handle, "10.0.0.9", "7471", &hints, &info) == 0 &&
                           info->ai_route_len > 0;
        rdma_freeaddrinfo(info);
        return found;
    };
    table.writer.put(key_for(9, ibr::table::Audience::rdma_cm), answer_for(9), never);
    REQUIRE(has_route());
    CHECK(holds_without_system_calls([&] { return hits() && has_route(); }));
    CHECK_FALSE(holds_without_system_calls([&] { return !hits(10); })); // the filter works
}

TEST_CASE_METHOD(Published, "a hit writes nothing that threads share", "[table]")
{
    using ibr::client::Client;
    void* pages =
        mmap(nullptr, sizeof(Client), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    auto* client = new (pages) Client;
    REQUIRE(client->open(folder.path()) == 0);
    const uint8_t destination[] = {10, 0, 0, 9};
    const ibr::client::PathQuery query{.destination = {ibr::acm::RecordType::ipv4, destination}};
    ibresolve_result result;
    REQUIRE(client->resolve(query, result) == 0);
    CHECK(holds_in_child([&] {
        return mprotect(pages, sizeof(Client), PROT_READ) == 0 &&
               client->resolve(query, result) == 0;
    }));
    client->~Client();
    munmap(pages, sizeof(Client));
}
