// SPDX-License-Identifier: MIT
#pragma once

#include "event_loop.hpp"
#include "fabric.hpp"

#include <infiniband/verbs.h>

#include <set>

namespace ibr {

// Owns an object of libibverbs or libibumad.
template <auto Release>
struct ReleaseWith {
    void operator()(auto* object) const { Release(object); }
};
template <typename Object, auto Release>
using Owned = std::unique_ptr<Object, ReleaseWith<Release>>;

// An adapter as libibverbs sees it: its events, and what libibumad does not tell of its ports.
class VerbsDevice {
public:
    struct Events {
        std::set<uint8_t> ports; // whose paths may have changed
        bool device_lost = false;
    };

    // Throws std::system_error. The handler may destroy the device.
    VerbsDevice(EventLoop& loop, const std::string& name,
                std::function<void(const Events&)> handler);

    // What the handler would have got next.
    Events take_events();
    void complete(PortInfo& port) const;
    [[nodiscard]] ibv_context* context() const { return context_.get(); }

private:
    Owned<ibv_context, ibv_close_device> context_;
    Watch watch_;
};

void set_nonblocking(int fd);

} // namespace ibr
