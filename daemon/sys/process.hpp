// SPDX-License-Identifier: MIT
#pragma once

#include "event_loop.hpp"

namespace ibr {

// Sets signals, limits and the allocator up. Call it before any thread exists.
void prepare_process();

// How many descriptors the process may hold.
size_t descriptor_limit();

std::string host_name();
std::string boot_id();

// SIGTERM, SIGINT and SIGHUP, as events.
class Signals {
public:
    Signals(EventLoop& loop, std::function<void(int)> handler);

private:
    Fd fd_;
    Watch watch_;
};

// ibacm's -D. The parent stays until the child serves or fails, and its exit status says which.
class Detachment {
public:
    // Returns in the child.
    Detachment();
    // Lets go of the terminal and of the parent.
    void finish();

private:
    Fd to_parent_;
};

} // namespace ibr
