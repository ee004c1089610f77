// SPDX-License-Identifier: MIT
#pragma once

#include "background.hpp"
#include "devices.hpp"
#include "log.hpp"
#include "peer_channel.hpp"
#include "port_patterns.hpp"
#include "resolver.hpp"
#include "sa_channel.hpp"

namespace ibr {

// One adapter: keeps the core informed of its ports, and carries their traffic. It reads the ports
// off the loop, and only after an event of its own or to retry what has failed.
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

    // For an adapter that is there when the daemon starts. It blocks.
    void open_now();
    // For one that appears later, which is in sysfs for seconds without its device nodes. Warnings
    // are held back for that long.
    void open_later();
    // Applies changed settings to the open ports, and reads the adapter again.
    void reconfigure();
    // Tries at once to open whatever could not be opened.
    void retry();
    // Tells the core of every event and MAD that has arrived. It may call lost().
    void catch_up();

    [[nodiscard]] const node::Device& device() const { return device_; }
    [[nodiscard]] const std::vector<SkippedPort>& skipped() const { return skipped_; }

    // Each ignores what is for another adapter.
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
    // Both return false after calling lost().
    bool on_events(const VerbsDevice::Events& events);
    bool on_mads(PortId id, std::vector<SaChannel::Received> batch);
    void join(const Membership& membership, const PortInfo& port);
    void fail(const std::string& daemon, const std::string& text);
    void log_once(LogLevel level, const std::string& daemon, const std::string& text);

    Host& host_;
    node::Device device_;
    std::function<void()> lost_;

    std::unique_ptr<VerbsDevice> verbs_;
    OpenPorts ports_;
    std::vector<SkippedPort> skipped_;
    std::map<EndpointId, PeerChannel> peers_;
    std::set<EndpointId> broken_peers_;
    std::set<std::string> logged_;

    // Set while a reading is under way, whose result is dropped if the adapter has gone by then.
    std::shared_ptr<bool> reading_is_current_;
    bool has_failure_ = false;
    unsigned retries_ = 0;
    Timer retry_;
    Timer poll_;
    Timer repair_;
    Timer grace_;
};

} // namespace ibr
