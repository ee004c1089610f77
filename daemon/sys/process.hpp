// SPDX-License-Identifier: MIT
// The daemon as a process: its signals, its limits, its host's identity, and going into the
// background.
#pragma once

#include "event_loop.hpp"

namespace ibr {

// Sets up signals, limits and the allocator. Call it before any thread exists.
void prepare_process();

// How many descriptors the process may hold.
size_t descriptor_limit();

std::string host_name();
std::string boot_id();

// Delivers SIGTERM, SIGINT and SIGHUP on the event loop.
class Signals {
public:
    Signals(EventLoop& loop, std::function<void(int)> handler);

private:
    Fd fd_;
    Watch watch_;
};

// Forks into the background, for ibacm's flag -D. The parent waits until the child is serving or
// has failed, and its exit status says which.
class Daemonizer {
public:
    // Returns only in the child.
    Daemonizer();
    // Redirects the standard streams to /dev/null, and tells the parent to exit with success.
    void finish();

private:
    Fd to_parent_;
};

} // namespace ibr
