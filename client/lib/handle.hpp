// SPDX-License-Identifier: MIT
#pragma once

#include "addrinfo.hpp"
#include "client.hpp"

// What the public header leaves opaque.
struct ibresolve {
    ibr::client::Client client;
    ibr::client::AddrInfo addrinfo{client};
};
