// SPDX-License-Identifier: MIT
#pragma once

#include "event_loop.hpp"

#include <span>

namespace ibr {

// What systemd hands to a new process.
struct InheritedSockets {
    std::vector<Fd> activated; // listeners of the socket unit
    Fd tcp_listener;           // this and the clients: from the previous run
    std::vector<Fd> clients;
};

// The protocol of sd_notify(3). Without a service manager, none of it does anything.
class ServiceManager {
public:
    explicit ServiceManager(EventLoop& loop);

    // Also removes them from the descriptor store: were they kept there through a crash, a client
    // whose request died with us would wait for ever.
    static InheritedSockets take_sockets();
    static void store_tcp_listener(int listener);
    static void store_clients(std::span<const int> clients);

    static void ready();
    static void reloading();
    static void stopping();
    void set_status(std::string text);

private:
    void feed_watchdog();

    Timer watchdog_;
    std::chrono::microseconds watchdog_interval_{};
    std::string status_;
};

} // namespace ibr
