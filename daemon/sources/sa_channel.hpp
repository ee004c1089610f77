// SPDX-License-Identifier: MIT
#pragma once

#include "inbox.hpp"
#include "sa_port.hpp"

#include <thread>

namespace ibr {

// Brings one port's MADs from the SA to the loop. A thread receives them, because libibumad
// promises no more of its descriptor than that umad_poll() works on it.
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

    // Every MAD that has arrived, even if the thread has not run since.
    std::vector<Received> take_arrivals();

    // For sending, which never blocks.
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
