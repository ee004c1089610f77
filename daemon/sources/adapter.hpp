// SPDX-License-Identifier: MIT
#pragma once

#include "log.hpp"
#include "peer_channel.hpp"
#include "resolver.hpp"
#include "sa_channel.hpp"

namespace ibr {

// One adapter: keeps the core informed of its ports, and carries their traffic.
class Adapter {
public:
    // lost() is called when the adapter is no longer usable, and may destroy it.
    Adapter(EventLoop& loop, Resolver& resolver, std::string name,
            std::function<PortId()> new_port_id, std::function<void()> lost);
    Adapter(const Adapter&) = delete;
    Adapter& operator=(const Adapter&) = delete;
    ~Adapter();

    // Reads the ports again, and retries whatever could not be opened.
    void rescan();
    // An adapter that is coming or going is in sysfs for seconds without its device nodes. This
    // holds warnings back for that long, and then tries again.
    void begin_grace();
    // Tells the core of every event and MAD that has arrived. It may call lost().
    void catch_up();
    // Whether a periodic rescan has something to retry.
    [[nodiscard]] bool is_incomplete() const { return incomplete_; }

    // Each ignores what is for another adapter.
    void send(const SaSend& query);
    void send(const PeerSend& datagram);
    void update_memberships();

private:
    struct OpenPort {
        PortInfo info;
        std::unique_ptr<SaChannel> sa;
    };

    std::vector<PortInfo> scan();
    void open_verbs();
    void read_ports(const std::set<uint8_t>& with_events);
    void update_port(PortInfo info, bool had_event);
    // Both return false after calling lost().
    bool on_events(const VerbsDevice::Events& events);
    bool on_mads(PortId id, std::vector<SaChannel::Received> batch);
    void join(const Membership& membership, const PortInfo& port);
    void complain_once(LogLevel level, const std::string& subject, const std::string& text);

    EventLoop& loop_;
    Resolver& resolver_;
    std::string name_;
    std::function<PortId()> new_port_id_;
    std::function<void()> lost_;

    std::unique_ptr<VerbsDevice> verbs_;
    std::map<PortId, OpenPort> ports_;
    std::map<EndpointId, PeerChannel> peers_;
    std::set<EndpointId> broken_peers_;
    std::set<std::string> complaints_;
    bool incomplete_ = false;
    Timer poll_;
    Timer repair_;
    Timer grace_;
};

} // namespace ibr
