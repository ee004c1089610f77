// SPDX-License-Identifier: MIT
#pragma once

#include "event_loop.hpp"
#include "ports.hpp"

#include <set>

namespace ibr {

// Brings an adapter's asynchronous events to the loop.
class VerbsDevice {
public:
    struct Events {
        std::set<uint8_t> ports; // whose paths may have changed
        bool device_lost = false;
    };

    // Throws std::system_error. The handler may destroy the device.
    VerbsDevice(EventLoop& loop, node::Verbs context, std::function<void(const Events&)> handler);

    // What the handler would have got next.
    Events take_events();
    [[nodiscard]] const node::Verbs& context() const { return context_; }

private:
    node::Verbs context_;
    Watch watch_;
};

void set_nonblocking(int fd);

} // namespace ibr
