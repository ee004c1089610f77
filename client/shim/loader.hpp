// SPDX-License-Identifier: MIT
// Finds the program's own librdmacm. Linking one would bring the system's libibverbs into a
// program that has another, whose providers then fail to load.
#pragma once

#include "addrinfo.hpp"

namespace ibr::client {

// A function of librdmacm that the shim intercepts, and then calls.
class NextFunction {
public:
    explicit constexpr NextFunction(const char* name) : name_(name) {}

    // Returns the function that the code at `caller` would have reached without the shim, or null.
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

// Finds the first caller's copy of librdmacm, and uses it for all later callers. Every copy gives
// the same result for a lookup.
const Librdmacm* find_librdmacm(const void* caller);

} // namespace ibr::client
