// SPDX-License-Identifier: MIT
// What applications do to a library: threads, fork, signals, descriptors, dlclose and set-uid.
#include "fake_table.hpp"
#include "helpers.hpp"

#include <csignal>
#include <dlfcn.h>
#include <fstream>
#include <rdma/rdma_cma.h>
#include <sys/mount.h>
#include <sys/resource.h>

using namespace fake;

namespace {

// A daemon that keeps back its answer for LID 9, and a thread that waits for it.
struct SlowLookup {
    SlowLookup()
    {
        REQUIRE(eventually([&] { return daemon.requests == 1; }));
    }
    ~SlowLookup() { finish(); }

    bool finish()
    {
        released = true;
        if (thread.joinable())
            thread.join();
        return leads_to(result, 9);
    }

    std::atomic<bool> released = false;
    Folder folder;
    Daemon daemon{folder, [this](const Peer& peer, const Message& request) {
                      if (lid_asked(request) == 9)
                          eventually([&] { return released.load(); });
                      answer(peer, request);
                  }};
    Handle handle{folder.path()};
    ibresolve_result result{};
    std::thread thread{[this] { result = resolve(handle, 9); }};
};

int descriptor_connected_to(const Folder& folder)
{
    for (const int descriptor : open_descriptors()) {
        char name[128]{};
        socklen_t size = sizeof(name) - 1;
        if (getpeername(descriptor, reinterpret_cast<sockaddr*>(name), &size) == 0 &&
            name + sizeof(sa_family_t) == folder / ibr::acm::socket_file)
            return descriptor;
    }
    return -1;
}

std::atomic<int> signals_caught;

} // namespace

TEST_CASE("64 threads share a handle, and each gets its own paths", "[process]")
{
    const std::set<int> before = open_descriptors();
    std::atomic<int> right = 0;
    {
        const Folder folder;
        const Daemon daemon{folder};
        Table table{folder};
        for (uint16_t lid = 2; lid <= 1280; lid += 2)
            table.put(lid);
        table.publish();
        const Handle handle{folder.path()};
        std::vector<std::jthread> threads;
        for (int first = 1; first <= 64; ++first)
            threads.emplace_back([&, first] {
                for (int lid = first * 20 - 19; lid <= first * 20; ++lid)
                    right += leads_to(resolve(handle, lid), lid) ? 1 : 0;
            });
    }
    CHECK(right == 1280);
    CHECK(open_descriptors() == before);
}

TEST_CASE_METHOD(SlowLookup, "a slow lookup holds up no other thread", "[process]")
{
    CHECK(leads_to(resolve(handle, 10), 10));
    CHECK(finish());
}

TEST_CASE_METHOD(SlowLookup, "a child of a fork in flight shares no connection", "[process]")
{
    REQUIRE(leads_to(resolve(handle, 10), 10)); // now one is idle, and one busy
    CHECK(holds_in_child([&] { return leads_to(resolve(handle, 11), 11); }));
    CHECK(daemon.connections == 3);
    CHECK(leads_to(resolve(handle, 12), 12));
    CHECK(finish());
    CHECK(daemon.connections == 3);
}

TEST_CASE_METHOD(SlowLookup, "signals do not interrupt a lookup", "[process]")
{
    struct sigaction action {};
    action.sa_handler = [](int) { ++signals_caught; };
    REQUIRE(sigaction(SIGUSR1, &action, nullptr) == 0);
    CHECK(eventually([&] {
        pthread_kill(thread.native_handle(), SIGUSR1);
        return signals_caught >= 20;
    }));
    CHECK(finish());
}

TEST_CASE_METHOD(SlowLookup, "cancellation waits for the lookup", "[process]")
{
    REQUIRE(pthread_cancel(thread.native_handle()) == 0);
    CHECK(finish());
}

TEST_CASE("a descriptor that the application took is left alone", "[process]")
{
    const Folder folder;
    const Daemon daemon{folder};
    int pair[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
    REQUIRE(write(pair[1], "mine", 4) == 4);
    struct Theft {
        const Folder& folder;
        int socket;
        int taken = -1;

        void commit() { taken = dup2(socket, descriptor_connected_to(folder)); }
    } theft{folder, pair[0]};
    {
        const Handle handle{folder.path()};
        REQUIRE(leads_to(resolve(handle, 9), 9));
        SECTION("before a lookup")
        {
            theft.commit();
            CHECK(leads_to(resolve(handle, 10), 10));
        }
        SECTION("before the handle is closed")
        {
            theft.commit();
        }
        SECTION("during a batch")
        {
            const std::vector requests(2000, request_for(10));
            std::vector<ibresolve_result> results(requests.size());
            const auto once = [](void* context, size_t) {
                if (auto* thief = static_cast<Theft*>(context); thief->taken < 0)
                    thief->commit();
                return 0;
            };
            CHECK(ibresolve_batch(handle, requests.data(), results.data(), requests.size(), once,
                                  &theft) == 0);
        }
    }
    char text[8];
    CHECK(read(theft.taken, text, sizeof(text)) == 4);
    CHECK((read(pair[1], text, sizeof(text)) == -1 && errno == EAGAIN));
    for (const int descriptor : {theft.taken, pair[0], pair[1]})
        close(descriptor);
}

TEST_CASE("a child may close every descriptor", "[process]")
{
    const Folder folder;
    const Daemon daemon{folder};
    const Handle handle{folder.path()};
    REQUIRE(leads_to(resolve(handle, 9), 9));
    const std::set<int> all = open_descriptors();
    CHECK(holds_in_child([&] {
        for (const int descriptor : all)
            close(descriptor);
        const bool resolved = leads_to(resolve(handle, 10), 10);
        // Its printf() must not reach the daemon.
        return resolved && fcntl(0, F_GETFD) == -1 && fcntl(1, F_GETFD) == -1;
    }));
}

TEST_CASE("running out of descriptors is not mistaken for an absent daemon", "[process]")
{
    const Folder folder;
    const Daemon daemon{folder};
    const Handle handle{folder.path()};
    CHECK(holds_in_child([&] {
        const rlimit none{};
        return setrlimit(RLIMIT_NOFILE, &none) == 0 && resolve(handle, 9).error == EMFILE;
    }));
}

TEST_CASE("loading and unloading leaks no connection and no mapping", "[process]")
{
    const Folder folder;
    const Daemon daemon{folder};
    Table{folder}.publish();
    const Variable variable{"IBRESOLVE_RUNTIME_DIR", folder.path()};
    const Variable timeout{"IBRESOLVE_TIMEOUT_MS", "60000"};
    // The loader would hand out the copy that this program is linked with.
    const std::string library = folder / "library.so";
    std::filesystem::copy(LIBRARY_PATH, library);
    const auto mappings = [&] {
        std::ifstream maps{"/proc/self/maps"};
        int count = 0;
        for (std::string line; std::getline(maps, line);)
            count += line.find(folder.path()) != std::string::npos ? 1 : 0;
        return count;
    };

    for (int round = 1; round <= 3; ++round) {
        void* loaded = dlopen(library.c_str(), RTLD_NOW);
        REQUIRE(loaded);
        ibresolve* handle = nullptr;
        const ibresolve_request request = request_for(9);
        ibresolve_result result;
#define LOADED(name) reinterpret_cast<decltype(&(name))>(dlsym(loaded, #name))
        REQUIRE(LOADED(ibresolve_open)(&handle, nullptr) == 0);
        CHECK(LOADED(ibresolve_path)(handle, &request, &result) == 0);
        LOADED(ibresolve_close)(handle);
        dlclose(loaded);
        CHECK(mappings() == 0);
        CHECK(eventually([&] { return daemon.closed == round; }));
    }
    for (int round = 1; round <= 3; ++round) {
        void* loaded = dlopen(SHIM_PATH, RTLD_NOW);
        REQUIRE(loaded);
        const rdma_addrinfo hints{};
        rdma_addrinfo* info = nullptr;
        REQUIRE(LOADED(rdma_getaddrinfo)("10.0.0.9", nullptr, &hints, &info) == 0);
        CHECK(info->ai_route_len == sizeof(ibv_path_data));
        rdma_freeaddrinfo(info);
        dlclose(loaded);
        CHECK(mappings() == 1);
        CHECK(daemon.connections == 4);
    }
}

TEST_CASE("a set-uid program ignores the environment", "[.setuid]")
{
    skip_unless_root();
    const Folder run;
    const Folder forged;
    const Daemon real{run};
    const Daemon forger{forged};
    const Variable variable{"IBRESOLVE_RUNTIME_DIR", forged.path()};
    for (const uid_t user : {65534, 0}) {
        // The kernel treats any exec with differing real and effective users as set-uid.
        CHECK(holds_in_child([&] {
            return unshare(CLONE_NEWNS) == 0 &&
                   mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                   mount(run.path(), "/run", nullptr, MS_BIND, nullptr) == 0 &&
                   setreuid(user, 0) == 0 && execl(SETUID_PROBE_PATH, "probe", nullptr) == 0;
        }));
        CHECK(real.probes == 1);
        CHECK(forger.probes == (user == 0 ? 1 : 0));
    }
}
