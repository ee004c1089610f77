// SPDX-License-Identifier: MIT
// Takes a bulk reply into the path cache, over as many turns as its size needs.
#pragma once

#include "paths/path_cache.hpp"

namespace ibr {

// The import has two passes. The first compares every row with the cache, and the caller then
// invalidates the conflicts. The second hands out the rows to store. In one pass, the first
// conflict would start a new epoch and so outdate the rest of this very reply.
//
// No other answer of the SA may enter the cache meanwhile, or a conflict with it could go unseen.
class BulkImport {
public:
    // The result must be that of a bulk query, with rows.
    BulkImport(Context& context, const PathCache& cache, SaResult result);

    // Compares as many rows as this turn allows. Returns the conflicts once it has compared them
    // all.
    std::optional<Conflicts> compare_rows();
    // Call this after the conflicts have been invalidated.
    void begin_storing() { storing_epoch_ = cache_.epoch(); }
    [[nodiscard]] bool is_storing() const { return storing_epoch_.has_value(); }
    // The next row to store. It is null at the end, and when this turn has done enough.
    const Path* next_row();
    [[nodiscard]] bool is_done() const { return is_storing() && stored_ == accepted_.size(); }

    // The single query that would have given this row.
    [[nodiscard]] PathQuery query_for(const Path& row) const;
    [[nodiscard]] const SaResult& result() const { return result_; }

private:
    Context& context_;
    const PathCache& cache_;
    SaResult result_;

    size_t compared_ = 0;
    std::set<Gid> seen_;
    Conflicts conflicts_;

    std::vector<const Path*> accepted_;
    std::optional<Epoch> storing_epoch_;
    size_t stored_ = 0;
};

} // namespace ibr
