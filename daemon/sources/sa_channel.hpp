// SPDX-License-Identifier: MIT
// Brings the MADs that one port receives from the SA to the event loop.
#pragma once

#include "inbox.hpp"
#include "sa_port.hpp"

#include <thread>

namespace ibr {

// A thread receives the MADs. The loop cannot watch libibumad's descriptor, because libibumad
// promises only that umad_poll() works on it.
class SaChannel {
public:
    using Lost = node::SaPort::Lost;
    using Received = node::SaPort::Received;

    // Throws std::system_error. The handler may destroy the channel.
    SaChannel(EventLoop& loop, const PortInfo& port,
              std::function<void(std::vector<Received>)> handler);
    SaChannel(const SaChannel&) = delete;
    SaChannel& operator=(const SaChannel&) = delete;
    ~SaChannel();

    // Takes every MAD that has arrived, including those that the thread has not yet received.
    std::vector<Received> take_arrivals();

    // Use this to send, which never blocks.
    node::SaPort& port() { return port_; }

private:
    bool post_next_mad();
    void read_mads();

    node::SaPort port_;
    Inbox<Received> inbox_;
    std::mutex receiving_; // held while a MAD is neither in the kernel's queue nor in the inbox
    std::thread reader_;
};

} // namespace ibr
