// SPDX-License-Identifier: MIT
// Calls a handler when the node's host name changes.
#pragma once

#include "event_loop.hpp"

#include <fcntl.h>

#include <optional>

namespace ibr {

// A diskless node often gets its name from DHCP after the daemon has started. Without /proc, the
// daemon learns a new name only at a reload.
class HostNameWatch {
public:
    HostNameWatch(EventLoop& loop, std::function<void()> changed)
        : file_(open("/proc/sys/kernel/hostname", O_RDONLY | O_CLOEXEC))
    {
        if (!file_)
            return;
        try {
            watch_.emplace(loop, file_.get(),
                           [changed = std::move(changed)](uint32_t) { changed(); });
            // The file is always readable, and signals a change with EPOLLERR and EPOLLPRI, once.
            watch_->want(EPOLLPRI);
        } catch (const std::system_error&) {
            // A container may have a substitute for the file, which cannot be polled.
            watch_.reset();
        }
    }

private:
    Fd file_;
    std::optional<Watch> watch_;
};

} // namespace ibr
