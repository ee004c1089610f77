// SPDX-License-Identifier: MIT
// Brings an adapter's asynchronous verbs events to the event loop.
#pragma once

#include "event_loop.hpp"
#include "ports.hpp"

#include <set>

namespace ibr {

// The handler runs before the ordinary handlers of a turn, so that a port event takes effect before
// any request is answered.
class VerbsDevice {
public:
    struct Events {
        std::set<uint8_t> ports; // the ports whose paths may have changed
        bool device_lost = false;
    };

    // Throws std::system_error. The handler may destroy the device.
    VerbsDevice(EventLoop& loop, node::Verbs context, std::function<void(const Events&)> handler);

    // Takes the waiting events now. The handler will not get them.
    Events take_events();
    [[nodiscard]] const node::Verbs& context() const { return context_; }

private:
    node::Verbs context_;
    Watch watch_;
};

void set_nonblocking(int fd);

} // namespace ibr
