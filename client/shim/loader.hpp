// SPDX-License-Identifier: MIT
// Finds the program's own librdmacm. Linking one would bring the system's libibverbs into a
// program that has another, whose providers then fail to load.
#pragma once

#include "addrinfo.hpp"

namespace ibr::client {

// A function of librdmacm that the shim hides, and passes on.
class NextFunction {
public:
    explicit constexpr NextFunction(const char* name) : name_(name) {}

    // The one that the code at `caller` would have reached without the shim, or null.
    template <typename Function>
    Function* find(const void* caller)
    {
        return reinterpret_cast<Function*>(find_address(caller));
    }

private:
    void* find_address(const void* caller);

    const char* name_;
    std::atomic<void*> for_all_callers_{nullptr};
};

// The first caller's serves all: a lookup's result is the same whichever copy made it.
const Librdmacm* find_librdmacm(const void* caller);

} // namespace ibr::client
