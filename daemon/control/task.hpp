// SPDX-License-Identifier: MIT
#pragma once

#include "acm_clients.hpp"
#include "command.hpp"
#include "config.hpp"
#include "kernel_service.hpp"

namespace ibr::control {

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

// The lines that a client has yet to read.
struct Output {
    std::string text;
    bool finished = false;

    [[nodiscard]] bool has_room() const { return text.size() < 64 << 10; }
    void add(std::string_view line) { text += line; }
    void finish(std::string_view last_line)
    {
        add(last_line);
        finished = true;
    }
};

// A command that takes more than one turn of the loop. Destroying it cancels it.
class Task {
public:
    static constexpr Time at_once{};
    static constexpr Time on_news = Time::max();

    Task() = default;
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    virtual ~Task() = default;

    // Does a small piece of work at the end of each turn in which its output has room, and says
    // when it needs another turn. After submitting a request that is at_once, for the core's sake.
    virtual Time step() = 0;
};

std::unique_ptr<Task> start_explain(DaemonParts& daemon, const Command& command,
                                    ClientLocation asker, Output& out);
std::unique_ptr<Task> start_listing(DaemonParts& daemon, const Command& command, Output& out);
std::unique_ptr<Task> start_verify(DaemonParts& daemon, const Command& command, Output& out);

} // namespace ibr::control
