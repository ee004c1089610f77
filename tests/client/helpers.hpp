// SPDX-License-Identifier: MIT
// What the client's tests share: handles, requests, waiting, and checks in a child process.
#pragma once

#include "catch.hpp"
#include "fake_daemon.hpp"

#include <ibresolve.h>

#include <chrono>
#include <cstring>
#include <filesystem>
#include <set>
#include <sys/wait.h>
#include <unistd.h>

// For calls that must succeed on a loaded machine, and for calls that must time out.
inline constexpr int patient_ms = 60'000;
inline constexpr int hasty_ms = 50;

class Handle {
public:
    explicit Handle(const char* where, int timeout_ms = patient_ms)
    {
        REQUIRE(ibresolve_open(&handle_, where) == 0);
        REQUIRE(ibresolve_set_timeout(handle_, timeout_ms) == 0);
    }
    Handle(const Handle&) = delete;
    ~Handle() { ibresolve_close(handle_); }

    operator ibresolve*() const { return handle_; }

private:
    ibresolve* handle_ = nullptr;
};

class Variable {
public:
    Variable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
    Variable(const Variable&) = delete;
    ~Variable() { unsetenv(name_); }

private:
    const char* name_;
};

inline ibresolve_addr address(const char* text, uint32_t type = IBRESOLVE_ADDR_NONE)
{
    ibresolve_addr parsed{};
    REQUIRE(ibresolve_parse_addr(&parsed, type, text) == 0);
    return parsed;
}

// The rest may run on any thread, and in a child: no assertions and no allocation.

inline ibresolve_request request_for(uint16_t lid, uint32_t flags = 0)
{
    return {
        .destination = {.type = IBRESOLVE_ADDR_IPV4, .u = {.ipv4 = {htobe32(0x0a00'0000 + lid)}}},
        .flags = flags};
}

inline ibresolve_result resolve(ibresolve* handle, const ibresolve_request& request)
{
    ibresolve_result result;
    std::memset(&result, 0xa5, sizeof(result));
    ibresolve_path(handle, &request, &result);
    return result;
}

inline ibresolve_result resolve(ibresolve* handle, uint16_t lid, uint32_t flags = 0)
{
    return resolve(handle, request_for(lid, flags));
}

template <typename Value>
bool same_bytes(const Value& one, const Value& other)
{
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bytes are what is tested
    return std::memcmp(&one, &other, sizeof(Value)) == 0;
}

inline bool leads_to(const ibresolve_result& result, uint16_t lid)
{
    return result.error == 0 && result.acm_status == 0 &&
           same_bytes(result.route, {.flags = 0x2b, .path = fake::path_to(lid)});
}

template <typename Condition>
bool eventually(Condition condition)
{
    using Clock = std::chrono::steady_clock;
    for (const auto end = Clock::now() + std::chrono::milliseconds{patient_ms}; !condition();) {
        if (Clock::now() > end)
            return false;
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    return true;
}

template <typename Body>
bool holds_in_child(Body body)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(body() ? 0 : 1);
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

inline std::set<int> open_descriptors()
{
    std::set<int> all;
    for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"})
        if (std::error_code gone; !std::filesystem::is_directory(entry, gone))
            all.insert(std::stoi(entry.path().filename()));
    return all;
}

// For a Meson test of one case, which needs root to set its scene.
inline void skip_unless_root()
{
    if (geteuid() == 0)
        return;
    std::fputs("skipped: needs root\n", stderr);
    const char* ci = std::getenv("CI");
    std::_Exit(ci && std::strcmp(ci, "true") == 0 ? 1 : 77);
}
