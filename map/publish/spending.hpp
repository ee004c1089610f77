// SPDX-License-Identifier: MIT
// Charges a pacer with the SA's time during a piece of work, even if that ends in a failure.
#pragma once

#include "pacer.hpp"
#include "sa_reader.hpp"

namespace ibr::fabric {

class Spending {
public:
    Spending(Pacer& pacer, const SaReader& sa) : pacer_(pacer), sa_(sa), before_(sa.cost().wait) {}
    Spending(const Spending&) = delete;
    Spending& operator=(const Spending&) = delete;
    ~Spending() { pacer_.spend(so_far(), std::chrono::steady_clock::now()); }

    [[nodiscard]] Duration so_far() const { return sa_.cost().wait - before_; }

private:
    Pacer& pacer_;
    const SaReader& sa_;
    Duration before_;
};

} // namespace ibr::fabric
