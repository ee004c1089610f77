// SPDX-License-Identifier: MIT
// The exception for whatever keeps OpenSM's settings from being known.
#pragma once

#include <stdexcept>

namespace ibr::opensm {

// Its text is whole sentences, which give the cause and the remedy. It is published.
struct Objection : std::runtime_error {
    using std::runtime_error::runtime_error;
};

} // namespace ibr::opensm
