// SPDX-License-Identifier: MIT
#pragma once

#include <memory>

namespace ibr {

// Owns an object of a C library.
template <auto Release>
struct ReleaseWith {
    void operator()(auto* object) const { Release(object); }
};
template <typename Object, auto Release>
using Owned = std::unique_ptr<Object, ReleaseWith<Release>>;

} // namespace ibr
