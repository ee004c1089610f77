// SPDX-License-Identifier: MIT
// Finds the SA's key, and whether the SA accepts it.
#pragma once

#include "options.hpp"
#include "pacer.hpp"
#include "sa_reader.hpp"

namespace ibr::fabric {

class SaKey {
public:
    // Throws config::Error if the options name a file that holds no key.
    explicit SaKey(const SmOptions& options);

    // Returns nothing if the SA refuses the key. Throws SaFailure.
    std::optional<uint64_t> accepted_by(SaReader& sa, const opensm::SettingsWatch& opensm);
    // Call when the SA may have a new key.
    void doubt() { is_accepted_ = false; }

private:
    std::optional<uint64_t> from_file_;
    std::optional<uint64_t> tried_;
    bool is_accepted_ = false;
    Time retry_at_{};
};

} // namespace ibr::fabric
