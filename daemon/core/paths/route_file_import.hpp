// SPDX-License-Identifier: MIT
// Takes a port's part of OpenSM's route dump into its path cache, over several turns.
#pragma once

#include "paths/path_cache.hpp"

namespace ibr {

class RouteFileImport {
public:
    RouteFileImport(Context& context, PathCache& cache, const PortInfo& port, RouteSeed seed,
                    Time written)
        : context_(context), cache_(cache), port_(port), seed_(std::move(seed)), written_(written)
    {
    }

    // Stores as many rows as this turn allows. At the end it logs the result and returns true.
    bool step();

private:
    [[nodiscard]] const char* reason_to_refuse() const;
    void store(const RouteSeed::Row& row);

    Context& context_;
    PathCache& cache_;
    const PortInfo& port_;
    RouteSeed seed_;
    Time written_;
    size_t next_row_ = 0;
    size_t stored_ = 0;
};

} // namespace ibr
