// SPDX-License-Identifier: MIT
#pragma once

#include "adapter.hpp"
#include "netlink_socket.hpp"

namespace ibr {

// Follows the adapters that come and go.
class Adapters {
public:
    Adapters(EventLoop& loop, Resolver& resolver);

    void rescan();
    // Tells the core of every port event and notice that has been raised so far.
    void catch_up();
    // Sends what the outbox has for the fabric.
    void deliver(const Outbox& out);

private:
    void listen_for_hotplug();
    void read_uevents();
    void patrol();

    EventLoop& loop_;
    Resolver& resolver_;
    std::map<std::string, Adapter> adapters_;
    uint32_t last_port_id_ = 0;
    bool started_ = false;
    std::optional<NetlinkSocket> uevents_;
    std::optional<Watch> uevent_watch_;
    Timer settle_;
    Timer patrol_;
};

} // namespace ibr
