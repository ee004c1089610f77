// SPDX-License-Identifier: MIT
// Keeps an Adapter for each of the node's adapters, as they come, go and are renamed.
#pragma once

#include "adapter.hpp"
#include "netlink_socket.hpp"

namespace ibr {

// The list of adapters is read again after an InfiniBand uevent, and every 30 s.
class Adapters {
public:
    // Opens the adapters that are present. This blocks.
    Adapters(EventLoop& loop, Background& background, Resolver& resolver, PortPatterns excluded);

    // Applies the settings after a reload.
    void reconfigure(PortPatterns excluded);
    // Tells the core of every port event and notice that has been raised so far.
    void drain_events();
    // Sends the outbox's SA queries and multicast datagrams, and follows its changes of membership.
    void deliver(const Outbox& out);

    [[nodiscard]] std::vector<SkippedPort> skipped() const;

private:
    void listen_for_hotplug();
    void read_uevents();
    void start_listing();
    void follow(const std::vector<node::Device>& present, void (Adapter::*open)());
    [[nodiscard]] std::optional<SkippedPort::Reason> reason_to_skip(const node::Device&) const;

    Adapter::Host host_;
    std::vector<node::Device> devices_;
    std::map<std::string, Adapter> adapters_;
    std::optional<NetlinkSocket> uevents_;
    std::optional<Watch> uevent_watch_;
    bool is_listing_ = false;
    bool had_uevent_ = false;
    Timer settle_;
    Timer rescan_;
};

} // namespace ibr
