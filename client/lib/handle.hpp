// SPDX-License-Identifier: MIT
// The structures that the public header leaves opaque.
#pragma once

#include "addrinfo.hpp"
#include "client.hpp"
#include "queue.hpp"

struct ibresolve {
    ibr::client::Client client;
    ibr::client::AddrInfo addrinfo{client};

    struct ibresolve_queue : ibr::client::Queue {
        using Queue::Queue;
    };
};

struct ibresolve_queue : ibr::client::Queue {
    using Queue::Queue;
};
