// SPDX-License-Identifier: MIT
// A unique_ptr for an object of a C library.
#pragma once

#include <memory>

namespace ibr {

// A deleter that calls the library's own function.
template <auto Release>
struct ReleaseWith {
    void operator()(auto* object) const { Release(object); }
};
template <typename Object, auto Release>
using Owned = std::unique_ptr<Object, ReleaseWith<Release>>;

} // namespace ibr
