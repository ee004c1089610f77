// SPDX-License-Identifier: MIT
#pragma once

#include <cstdlib>

// A fuzzer takes a crash as the finding.
inline void require(bool condition)
{
    if (!condition)
        std::abort();
}
