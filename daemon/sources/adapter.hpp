// SPDX-License-Identifier: MIT
// One adapter: tells the core about its ports, and carries their MADs and multicast datagrams.
#pragma once

#include "background.hpp"
#include "devices.hpp"
#include "log.hpp"
#include "peer_channel.hpp"
#include "port_patterns.hpp"
#include "resolver.hpp"
#include "sa_channel.hpp"

namespace ibr {

// Reading the ports is slow, so it happens on another thread, except at the daemon's start. The
// ports are read again after an event of this adapter, after a reload, and to retry what has
// failed. An adapter without verbs has no events, so it is read every 2 s.
class Adapter {
public:
    // What all adapters share.
    struct Host {
        EventLoop& loop;
        Background& background;
        Resolver& resolver;
        PortPatterns excluded;
        uint32_t last_port_id = 0;
    };

    // lost() is called when the adapter is no longer usable, and may destroy it.
    Adapter(Host& host, node::Device device, std::function<void()> lost);
    Adapter(const Adapter&) = delete;
    Adapter& operator=(const Adapter&) = delete;
    ~Adapter();

    // Opens an adapter that is present when the daemon starts. This blocks.
    void open_now();
    // Opens an adapter that appears later. Such an adapter is in sysfs for some seconds before its
    // device nodes exist, so its warnings are held back for 15 s.
    void open_later();
    // Applies changed settings to the open ports, and reads the adapter again.
    void reconfigure();
    // Tries at once to open whatever could not be opened.
    void retry();
    // Tells the core of every event and MAD that has arrived. It may call lost().
    void drain_events();

    [[nodiscard]] const node::Device& device() const { return device_; }
    [[nodiscard]] const std::vector<SkippedPort>& skipped() const { return skipped_; }

    // Each of these ignores the ports of other adapters.
    void send(const SaSend& query);
    void send(const PeerSend& datagram);
    void update_memberships();

private:
    struct OpenPort {
        PortInfo info;
        std::unique_ptr<SaChannel> sa;
    };
    using OpenPorts = std::map<PortId, OpenPort>;

    void start_reading();
    void finish_reading(node::AdapterReading reading);
    void apply(node::AdapterReading reading);
    void watch_events(node::AdapterReading& reading);
    OpenPorts::iterator find_port(uint8_t number);
    void open_port(const PortInfo& info);
    void close_ports(const std::function<bool(const PortInfo&)>& is_unwanted);
    void announce(PortId id, OpenPort& port);
    // Both return false if they have called lost(), which may have destroyed this object.
    bool on_events(const VerbsDevice::Events& events);
    bool on_mads(PortId id, std::vector<SaChannel::Received> batch);
    void join(const Membership& membership, const PortInfo& port);
    node::Verbs verbs_for_queue_pair();
    void fail(const std::string& subject, const std::string& text);
    void reset_retries_if_healthy();
    void log_once(LogLevel level, const std::string& subject, const std::string& text);

    Host& host_;
    node::Device device_;
    std::function<void()> lost_;

    std::unique_ptr<VerbsDevice> verbs_;
    OpenPorts ports_;
    std::vector<SkippedPort> skipped_;
    std::map<EndpointId, PeerChannel> peers_;
    std::set<EndpointId> broken_peers_;
    std::vector<std::weak_ptr<node::Verbs>> live_queue_pairs_;
    std::set<std::string> logged_;

    // This is non-null while the ports are being read, and becomes false if they must be read
    // again. The reading holds a weak pointer to it, so its result is dropped if the adapter has
    // gone.
    std::shared_ptr<bool> reading_is_current_;
    bool has_failure_ = false;
    unsigned retries_ = 0;
    Timer retry_;
    Timer poll_;
    Timer repair_;
    Timer grace_;
};

} // namespace ibr
