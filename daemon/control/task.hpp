// SPDX-License-Identifier: MIT
// What a command works with: the parts of the daemon, and a way to spread its work over turns.
#pragma once

#include "acm_clients.hpp"
#include "config.hpp"
#include "kernel_service.hpp"
#include "log.hpp"
#include "output.hpp"

#include <unistd.h>

namespace ibr::control {

inline bool is_privileged(uid_t user)
{
    return user == 0 || user == geteuid();
}

// The parts of the daemon that commands look at and act on.
struct DaemonParts {
    using Reloaded = std::function<void(const std::string& error, const config::Warnings&)>;

    Resolver& resolver;
    RequestDispatcher& dispatcher;
    const SharedTable& table;
    const AcmClients& clients;
    const std::optional<KernelService>& kernel;
    std::function<void(Reloaded)> reload;
    std::function<std::vector<SkippedPort>()> skipped_ports;
    const config::Config& config;
    Time started = resolver.now();
};

// A command that takes more than one turn of the loop. Destroying it cancels it.
class Task {
public:
    static constexpr Time at_once{};
    static constexpr Time after_next_event = Time::max();

    Task() = default;
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    virtual ~Task() = default;

    // Does a small piece of work. It is called at the end of each turn in which the output has
    // room, and returns the time by which it needs another turn. After submitting a request it must
    // return at_once, because the core acts on the request only in the next turn.
    virtual Time step() = 0;
};

} // namespace ibr::control
