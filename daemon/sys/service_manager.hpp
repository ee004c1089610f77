// SPDX-License-Identifier: MIT
// Talks to systemd: readiness, status, the watchdog, socket activation and the descriptor store.
#pragma once

#include "event_loop.hpp"

#include <span>

namespace ibr {

// The descriptors that systemd hands to a new process. All but `activated` were stored by the
// previous run.
struct InheritedSockets {
    std::vector<Fd> activated; // listeners of the socket unit
    Fd tcp_listener;
    std::vector<Fd> tool_clients;
    std::vector<Fd> librdmacm_listeners;
    std::vector<Fd> librdmacm_clients;
    Fd busy_marks;
};

// This speaks the protocol of sd_notify(3). Without a service manager, it does nothing.
class ServiceManager {
public:
    enum class Stored : uint8_t {
        librdmacm_client,
        librdmacm_listener,
        tool_client,
        tcp_listener,
        busy_marks,
    };

    // SCM_RIGHTS carries at most 253 descriptors in one message.
    static constexpr size_t descriptors_per_message = 128;

    explicit ServiceManager(EventLoop& loop);

    // Takes the inherited descriptors, and removes them from the descriptor store. If they stayed
    // there while one start after another hangs, their clients would wait for ever.
    static InheritedSockets take_sockets();
    // systemd keeps a copy of each descriptor until the next start, a stop, or a hang-up on the
    // socket.
    static void store(Stored kind, std::span<const int> fds);
    static void store(Stored kind, int fd) { store(kind, {&fd, 1}); }

    // Whether a message can be sent now without blocking. Sending blocks while systemd's queue is
    // full, which happens if process 1 is stalled.
    static bool has_room();
    // A message that found the queue full is tried again after this time.
    static constexpr std::chrono::milliseconds retry_interval{200};

    void ready();
    void reloading();
    void stopping();
    void set_status(std::string text);

private:
    void feed_watchdog();
    void send_pending();

    Timer watchdog_;
    Timer retry_;
    // These messages wait here while systemd's queue is full.
    bool must_say_status_ = false;
    bool must_say_reloading_ = false;
    bool must_say_ready_ = false;
    std::chrono::microseconds watchdog_interval_{};
    std::string status_;
};

} // namespace ibr
